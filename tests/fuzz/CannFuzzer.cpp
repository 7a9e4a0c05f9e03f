// A CANN dump is refused with a message, or each of its tensors is, or can be
// converted to its origin and read.

#include "Fuzzer.h"

#include "opforge/tools/io/CannDump.h"
#include "opforge/tools/io/Tensor.h"
#include "opforge/tools/report/Summary.h"

using namespace opforge;
using fuzzing::require;

static void readTensor(const tools::CannTensor &tensor) {
  Result<tools::Storage> stored = tensor.describe();
  if (!stored.ok())
    return require(!stored.error().message.empty(),
                   "refused without a message");
  const std::optional<Shape> &origin = stored->origin;
  if (!origin)
    return;
  std::vector<std::byte> aligned(tensor.data.size());
  std::ranges::copy(std::as_bytes(std::span(tensor.data)), aligned.begin());
  Result<tools::Tensor> plain =
      tools::LaidOutTensor{stored->dtype, *origin, stored->layout,
                           aligned.data()}
          .toPlain();
  if (plain.ok())
    tools::printSummary(llvm::nulls(), "x", plain->view);
}

void fuzzing::fuzz(std::string_view input) {
  std::ignore = tools::CannDump::isOne(input);
  Result<tools::CannDump> dump = tools::CannDump::parse(input);
  if (!dump.ok())
    return require(!dump.error().message.empty(), "refused without a message");
  llvm::for_each(dump->inputs, readTensor);
  llvm::for_each(dump->outputs, readTensor);
}
