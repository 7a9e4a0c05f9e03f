#include "opforge/tools/cli/LibraryHeader.h"

#include "opforge/ops/driver/SourceFile.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>

using llvm::ArrayRef;
using llvm::StringLiteral;
using llvm::StringRef;

namespace opforge::tools {

std::string toIdentifier(std::string text) {
  std::ranges::replace_if(text, std::not_fn(llvm::isAlnum), '_');
  return !text.empty() && llvm::isAlpha(text.front()) ? text : "model_" + text;
}

static void printPorts(llvm::raw_ostream &stream, StringRef kind,
                       const Program &program, ArrayRef<size_t> slots,
                       ArrayRef<std::string> names) {
  // Escaped and quoted, a name can neither end the comment nor continue it.
  for (auto [index, slot, name] : llvm::enumerate(slots, names)) {
    (stream << "//   " << kind << " " << index << " \"").write_escaped(name);
    stream << "\": " << toString(program.slots[slot].type) << "\n";
  }
}

constexpr StringLiteral kHeaderMark = "// Written by `opforge compile`.";

Status checkHeaderIsOurs(const std::string &path) {
  if (!llvm::sys::fs::is_regular_file(path))
    return {};
  OPFORGE_ASSIGN(std::unique_ptr<llvm::MemoryBuffer> header,
                 driver::readFile(path));
  if (header->getBufferSize() == 0 ||
      header->getBuffer().starts_with(kHeaderMark))
    return {};
  return makeError("cannot write the header '{}': it exists, and opforge did "
                   "not write it; expected it moved, or another name for -o",
                   path);
}

std::string spellHeader(const StoredProgram &stored,
                        const std::string &function) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  stream << kHeaderMark << " Link with the library and with OpforgeRuntime.\n";
  printPorts(stream, "input", stored.program, stored.program.arguments,
             stored.argumentNames);
  printPorts(stream, "output", stored.program, stored.program.results,
             stored.resultNames);
  stream << fmt::format(R"(
#ifndef OPFORGE_COMPILED_{0}
#define OPFORGE_COMPILED_{0}

#include <opforge/kernels/CApi.h>

#ifdef __cplusplus
extern "C" {{
#endif

/// Pass it to opforge_model_open.
const OpforgeLibrary *{0}(void);

#ifdef __cplusplus
}}
#endif

#endif
)",
                        function);
  return text;
}

} // namespace opforge::tools
