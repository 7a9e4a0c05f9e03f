#include "opforge/tools/compare/Matching.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>

using llvm::ArrayRef;
using llvm::StringRef;

namespace opforge::tools {
namespace {

/// Empty for a layer that cannot be matched in this way.
using LayerKey = llvm::function_ref<std::string(const Layer &)>;

/// As it would be in the name of a file.
std::string simplify(std::string name) {
  for (char &letter : name)
    if (!llvm::isAlnum(letter) && letter != '-')
      letter = '_';
  return name;
}

std::string keyOf(const std::string &name, size_t output) {
  return name.empty() ? "" : fmt::format("{}:{}", name, output);
}

std::string byName(const Layer &layer) { return keyOf(layer.name, 0); }
std::string byNode(const Layer &layer) {
  return keyOf(layer.node, layer.output);
}
std::string bySimpleName(const Layer &layer) {
  return keyOf(simplify(layer.name), 0);
}
std::string bySimpleNode(const Layer &layer) {
  return keyOf(simplify(layer.node), layer.output);
}
/// For an op that was named after its result.
std::string byNodeAlone(const Layer &layer) {
  return layer.name.empty() ? bySimpleNode(layer) : "";
}

/// The key of the last of a model's nodes in the name of a fused op.
class FusedNames {
public:
  explicit FusedNames(ArrayRef<Layer> model) {
    for (const Layer &layer : model) {
      if (layer.node.empty())
        continue;
      nodes.insert(simplify(layer.node));
      lengths.insert(layer.node.size());
    }
  }

  std::string operator()(const Layer &layer) const {
    std::string whole = simplify(layer.node);
    StringRef name = whole;
    auto first = llvm::find_if(lengths, [&](size_t length) {
      return length < name.size() && nodes.contains(name.take_front(length));
    });
    if (!layer.name.empty() || first == lengths.end())
      return "";
    for (size_t length : llvm::reverse(lengths))
      if (*first + length <= name.size() &&
          nodes.contains(name.take_back(length)))
        return keyOf(name.take_back(length).str(), layer.output);
    return "";
  }

private:
  llvm::StringSet<> nodes;
  std::set<size_t> lengths;
};

class Matcher {
public:
  Matcher(ArrayRef<Layer> wanted, ArrayRef<Layer> offered)
      : matches(wanted.size()), wanted(wanted), offered(offered),
        isTaken(offered.size()) {}

  /// Pairs the layers left whose keys are equal. Of several with one key the
  /// first counts, unless they are tensors with names of their own.
  void pair(LayerKey wantedKey, LayerKey offeredKey) {
    auto left = indexBy(wanted, wantedKey, [&](size_t index) {
      return matches[index].has_value();
    });
    auto right = indexBy(offered, offeredKey,
                         [&](size_t index) { return isTaken[index]; });
    for (const auto &[key, index] : left) {
      if (std::optional<size_t> other = right.lookup(key); index && other) {
        matches[*index] = other;
        isTaken[*other] = true;
      }
    }
  }

  std::vector<std::optional<size_t>> matches;

private:
  static llvm::StringMap<std::optional<size_t>>
  indexBy(ArrayRef<Layer> layers, LayerKey keyFor,
          llvm::function_ref<bool(size_t)> isDone) {
    llvm::StringMap<std::optional<size_t>> indices;
    for (auto [index, layer] : llvm::enumerate(layers)) {
      std::string key = isDone(index) ? "" : keyFor(layer);
      if (key.empty())
        continue;
      auto [entry, isNew] = indices.try_emplace(key, index);
      if (!isNew && !layer.name.empty())
        entry->second.reset();
    }
    return indices;
  }

  ArrayRef<Layer> wanted;
  ArrayRef<Layer> offered;
  std::vector<bool> isTaken;
};

} // namespace

std::vector<std::optional<size_t>> matchLayers(ArrayRef<Layer> wanted,
                                               ArrayRef<Layer> offered) {
  Matcher matcher(wanted, offered);
  matcher.pair(byName, byName);
  matcher.pair(byNode, byNode);
  matcher.pair(bySimpleName, bySimpleName);
  matcher.pair(bySimpleNode, bySimpleNode);
  matcher.pair(bySimpleName, byNodeAlone);
  matcher.pair(byNodeAlone, bySimpleName);
  matcher.pair(bySimpleNode, FusedNames(wanted));
  matcher.pair(FusedNames(offered), bySimpleNode);
  return matcher.matches;
}

} // namespace opforge::tools
