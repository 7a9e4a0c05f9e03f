// A type with our attributes, or one of ours, is printed as it can be read.

#include "Context.h"
#include "Fuzzer.h"

#include "opforge/ops/ir/Types.h"

#include <mlir/AsmParser/AsmParser.h>

void opforge::fuzzing::fuzz(std::string_view input) {
  // Any other text would only exercise upstream's parser.
  if (!input.starts_with("!pto.") &&
      input.find("#npu.") == std::string_view::npos)
    return;
  Context context;
  mlir::Type type = mlir::parseType(input, &context);
  if (!type)
    return require(!context.messages.empty(), "refused without a message");
  std::ignore = npu::describeType(type);
  std::string printed;
  llvm::raw_string_ostream(printed) << type;
  require(mlir::parseType(printed, &context) == type,
          "not read back: " + printed);
}
