#include "opforge/tools/io/NpyHeader.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/Support/Endian.h>

using llvm::StringRef;

namespace opforge::tools {
namespace {

/// Reads the subset of Python literals that a header holds.
class DictionaryParser {
public:
  explicit DictionaryParser(StringRef text) : rest(text) {}

  Result<NpyHeader> parse() {
    NpyHeader header;
    llvm::StringSet<> keys;
    OPFORGE_TRY(expect("{"));
    while (!consume("}")) {
      OPFORGE_ASSIGN(StringRef key, parseString());
      OPFORGE_TRY(expect(":"));
      OPFORGE_TRY(parseValue(key, header));
      keys.insert(key);
      consume(",");
    }
    for (const char *key : {"descr", "fortran_order", "shape"})
      if (!keys.contains(key))
        return makeError("its header lacks '{}'", key);
    return header;
  }

private:
  Status parseValue(StringRef key, NpyHeader &header) {
    if (key == "descr") {
      if (consume("["))
        return makeError("it holds a structured array, expected plain numbers");
      OPFORGE_ASSIGN(StringRef type, parseString());
      header.isBigEndian = type.starts_with(">");
      header.type = type.ltrim("<>|=");
      return {};
    }
    if (key == "fortran_order") {
      header.isFortranOrder = consume("True");
      return header.isFortranOrder || consume("False")
                 ? Status()
                 : unexpected("True or False");
    }
    if (key == "shape")
      return parseShape(header.shape);
    return makeError("its header has the key {:?}, expected 'descr', "
                     "'fortran_order' or 'shape'",
                     key.str());
  }

  Status parseShape(Ints &shape) {
    shape.clear();
    OPFORGE_TRY(expect("("));
    while (!consume(")")) {
      if (rest.starts_with("-") ||
          rest.consumeInteger(10, shape.emplace_back()))
        return unexpected("a size");
      consume("L"); // Written by Python 2.
      consume(",");
    }
    return {};
  }

  Result<StringRef> parseString() {
    for (StringRef quote : {"'", "\""}) {
      if (consume(quote)) {
        auto [text, after] = rest.split(quote);
        rest = after;
        return text;
      }
    }
    return unexpected("a string");
  }

  bool consume(StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }

  Status expect(StringRef token) {
    return consume(token) ? Status() : unexpected("'" + token.str() + "'");
  }

  Error unexpected(const std::string &expected) const {
    return makeError("its header has {:?}, expected {}",
                     rest.take_front(20).rtrim().str(), expected);
  }

  StringRef rest;
};

} // namespace

Result<NpyHeader> NpyHeader::consume(StringRef &file) {
  if (file.starts_with("PK"))
    return makeError(
        "it is a zip archive such as .npz, expected one array in a .npy file");
  if (!file.consume_front(kMagic))
    return makeError(
        R"(it starts with {:?}, expected the .npy signature "\x93NUMPY")",
        file.take_front(16).str());
  constexpr size_t kLongestPreamble = 6;
  if (file.size() < kLongestPreamble)
    return makeError("it ends inside its header");
  int version = static_cast<unsigned char>(file[0]);
  if (version < 1 || version > 3)
    return makeError("it has format version {}, expected 1, 2 or 3", version);
  const char *lengthField = file.data() + 2;
  size_t length = version == 1 ? llvm::support::endian::read16le(lengthField)
                               : llvm::support::endian::read32le(lengthField);
  file = file.drop_front(version == 1 ? 4 : 6);
  if (file.size() < length)
    return makeError("it ends inside its header");
  StringRef dictionary = file.take_front(length);
  file = file.drop_front(length);
  return DictionaryParser(dictionary).parse();
}

std::string NpyHeader::serialize() const {
  constexpr int64_t kAlignment = 64;
  constexpr int64_t kPreambleBytes = kMagic.size() + 4;
  std::string dictionary = fmt::format(
      "{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
      type.substr(1) == "1" ? '|' : '<', type, fmt::join(shape, ", "),
      shape.size() == 1 ? "," : "");
  dictionary.resize(
      alignUp(kPreambleBytes + std::ssize(dictionary) + 1, kAlignment) -
          kPreambleBytes - 1,
      ' ');
  dictionary += '\n';
  std::string preamble = kMagic.str() + std::string{1, 0, 0, 0};
  llvm::support::endian::write16le(&preamble[kPreambleBytes - 2],
                                   dictionary.size());
  return preamble + dictionary;
}

} // namespace opforge::tools
