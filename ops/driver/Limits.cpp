#include "opforge/ops/driver/Limits.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Support/SourceMgr.h>
#include <mlir/Bytecode/BytecodeReader.h>
#include <mlir/IR/Diagnostics.h>
#include <mlir/IR/Operation.h>
#include <mlir/Parser/Parser.h>

using namespace mlir;

namespace opforge::driver {
namespace {

constexpr size_t kMaxNesting = 500;
/// Inlining nests a location for each level of calls, so aliases get more.
constexpr int64_t kMaxAliasedNesting = 10'000;
/// Aliases that use others twice grow exponentially, and a message may spell
/// them out. This is beyond the file's own size.
constexpr int64_t kMaxAliasedLength = int64_t{1} << 28;

/// An attribute or a type, with its aliases spelled out.
struct Extent {
  int64_t depth = 0;
  /// In characters for text, and in parts for bytecode.
  int64_t length = 0;

  Status check(size_t fileSize) const {
    if (depth > kMaxAliasedNesting)
      return makeError("an attribute, a type or a location nests {} deep, "
                       "expected at most {}",
                       depth, kMaxAliasedNesting);
    if (std::cmp_greater(length, kMaxAliasedLength + fileSize))
      return makeError("an attribute, a type or a location grows past {} MiB "
                       "with its aliases spelled out, expected less",
                       kMaxAliasedLength >> 20);
    return {};
  }
};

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

/// Follows the aliases of a text, such as `#loc3` and `!tile`.
class Aliases {
public:
  /// For a name at the start of `text`, inside `depth` brackets. Returns its
  /// length.
  size_t read(StringRef text, int64_t depth) {
    StringRef name =
        text.take_front(1 + text.drop_front()
                                .take_while([](char letter) {
                                  return llvm::isAlnum(letter) ||
                                         StringRef("$._-").contains(letter);
                                })
                                .size());
    if (depth == 0 && text.drop_front(name.size()).ltrim().starts_with("=")) {
      defining = &(extents[name] = {});
    } else if (defining) {
      Extent used = extents.lookup(name);
      defining->depth = std::max(defining->depth, depth + used.depth);
      defining->length += used.length;
    }
    return name.size();
  }

  /// For each token, of this length and inside `depth` brackets.
  Status advance(size_t length, int64_t depth, size_t fileSize) {
    if (!defining)
      return {};
    defining->depth = std::max(defining->depth, depth);
    defining->length += static_cast<int64_t>(length);
    return defining->check(fileSize);
  }

  /// For each token outside all brackets. A word that follows a whole value
  /// starts an op, and so ends the definition.
  void seeAtTopLevel(StringRef text) {
    if (llvm::isSpace(text.front()) || text.starts_with("//")) {
      followsSpace = true;
      return;
    }
    bool startsWord = followsSpace && (llvm::isAlpha(text.front()) ||
                                       StringRef("%\"").contains(text.front()));
    if (startsWord && !expectsValue)
      defining = nullptr;
    expectsValue = StringRef("=:-").contains(text.front());
    followsSpace = false;
  }

private:
  llvm::StringMap<Extent> extents;
  Extent *defining = nullptr;
  bool followsSpace = false;
  /// After `=`, `:` or `->`.
  bool expectsValue = false;
};

Status checkText(const llvm::MemoryBuffer &source) {
  StringRef text = source.getBuffer();
  std::string open;
  Aliases aliases;
  for (size_t at = 0; at < text.size(); ++at) {
    size_t start = at;
    if (open.empty())
      aliases.seeAtTopLevel(text.drop_front(at));
    if (size_t last = skipToken(text, at); last > at)
      at = last;
    else if (text[at] == '#' || text[at] == '!')
      at += aliases.read(text.drop_front(at), std::ssize(open)) - 1;
    else if (size_t kind = StringRef("([{<").find(text[at]);
             kind != StringRef::npos)
      open.push_back(")]}>"[kind]);
    // A '>' may be an operator. Any other bracket also closes what is inside
    // it.
    else if (open.ends_with(text[at]) || StringRef(")]}").contains(text[at]))
      open.resize(std::min(open.rfind(text[at]), open.size()));
    Status status =
        open.size() > kMaxNesting
            ? makeError("brackets nest {} deep, expected at most {}",
                        open.size(), kMaxNesting)
            : aliases.advance(at + 1 - start, std::ssize(open), text.size());
    if (!status.ok())
      return makeError("{}:{}: {}", source.getBufferIdentifier().str(),
                       text.take_front(at).count('\n') + 1,
                       status.error().message);
  }
  return {};
}

/// Measures IR that is already in memory, without recursion.
class NestingGauge {
public:
  explicit NestingGauge(size_t fileSize) : fileSize(fileSize) {}

  Status check(Block &top) {
    SmallVector<std::pair<Block *, size_t>> blocks{{&top, 0}};
    while (!blocks.empty()) {
      auto [block, depth] = blocks.pop_back_val();
      if (depth > kMaxNesting)
        return makeError("regions nest {} deep, expected at most {}", depth,
                         kMaxNesting);
      for (BlockArgument argument : block->getArguments())
        pending.append({argument.getType(), LocationAttr(argument.getLoc())});
      for (Operation &op : *block) {
        pending.append({op.getAttrDictionary(), LocationAttr(op.getLoc())});
        llvm::append_range(pending, op.getResultTypes());
        for (Region &region : op.getRegions())
          for (Block &inner : region)
            blocks.emplace_back(&inner, depth + 1);
      }
      OPFORGE_TRY(measurePending());
    }
    return {};
  }

private:
  using Part = llvm::PointerUnion<Attribute, Type>;

  static SmallVector<Part> partsOf(Part whole) {
    SmallVector<Part> parts;
    auto add = [&](auto part) { parts.push_back(part); };
    if (auto attribute = dyn_cast<Attribute>(whole))
      attribute.walkImmediateSubElements(add, add);
    else
      cast<Type>(whole).walkImmediateSubElements(add, add);
    return parts;
  }

  /// A part stays pending until those inside it are measured.
  Status measurePending() {
    while (!pending.empty()) {
      Part whole = pending.back();
      auto [entry, isNew] = extents.try_emplace(whole);
      if (isNew) {
        llvm::copy_if(partsOf(whole), std::back_inserter(pending),
                      [&](Part part) { return !extents.contains(part); });
        continue;
      }
      pending.pop_back();
      if (entry->second.length > 0)
        continue;
      Extent extent{1, 1};
      for (Part part : partsOf(whole)) {
        extent.depth = std::max(extent.depth, 1 + extents.lookup(part).depth);
        extent.length += extents.lookup(part).length;
      }
      OPFORGE_TRY(extent.check(fileSize));
      entry->second = extent;
    }
    return {};
  }

  size_t fileSize;
  SmallVector<Part> pending;
  DenseMap<Part, Extent> extents;
};

/// Reading bytecode takes little stack, but verifying and printing it do not.
Status checkBytecode(const llvm::MemoryBuffer &source,
                     const DialectRegistry &dialects) {
  MLIRContext context(dialects, MLIRContext::Threading::DISABLED);
  context.allowUnregisteredDialects();
  // Whatever else is wrong with it, the real reading reports.
  context.getDiagEngine().registerHandler([](Diagnostic &) {});
  auto top = std::make_unique<Block>();
  // With a source manager, resources are not copied.
  auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBuffer(source.getMemBufferRef(),
                                       /*RequiresNullTerminator=*/false),
      llvm::SMLoc());
  if (failed(
          readBytecodeFile(sources, top.get(),
                           ParserConfig(&context, /*verifyAfterParse=*/false))))
    return {};
  Status status = NestingGauge(source.getBufferSize()).check(*top);
  if (status.ok())
    return {};
  // Even destroying it would recurse.
  std::ignore = top.release();
  return makeError("{}: {}", source.getBufferIdentifier().str(),
                   status.error().message);
}

} // namespace

Status checkNesting(const llvm::MemoryBuffer &source,
                    const DialectRegistry &dialects) {
  return isBytecode(source) ? checkBytecode(source, dialects)
                            : checkText(source);
}

} // namespace opforge::driver
