#include "opforge/tools/Limits.h"

#include <mlir/Bytecode/BytecodeReader.h>

using namespace mlir;

namespace opforge::tools {
namespace {

constexpr size_t kMaxNesting = 500;

/// The last character of the token at `at`, if it may hold a bracket that is
/// none: a comment, a string or an operator.
size_t skipToken(StringRef text, size_t at) {
  StringRef pair = text.substr(at, 2);
  if (pair == "//")
    return std::min(text.find_first_of("\r\n", at), text.size());
  if (pair == "->" || pair == "<=")
    return at + 1;
  if (text[at] == '"')
    for (++at; at < text.size() && text[at] != '"'; ++at)
      at += text[at] == '\\' ? 1 : 0;
  return at;
}

} // namespace

Status checkNesting(const llvm::MemoryBuffer &source) {
  StringRef text = isBytecode(source) ? "" : source.getBuffer();
  std::string open;
  for (size_t at = 0; at < text.size(); ++at) {
    if (size_t last = skipToken(text, at); last > at)
      at = last;
    else if (size_t kind = StringRef("([{<").find(text[at]);
             kind != StringRef::npos)
      open.push_back(")]}>"[kind]);
    // A '>' may be an operator. Any other bracket also closes what is inside
    // it.
    else if (open.ends_with(text[at]) || StringRef(")]}").contains(text[at]))
      open.resize(std::min(open.rfind(text[at]), open.size()));
    if (open.size() > kMaxNesting)
      return makeError("{}:{}: brackets nest {} deep, expected at most {}",
                       source.getBufferIdentifier().str(),
                       text.take_front(at).count('\n') + 1, open.size(),
                       kMaxNesting);
  }
  return {};
}

} // namespace opforge::tools
