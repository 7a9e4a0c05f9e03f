// Einsum, as transposes, sums and matrix products from left to right.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Operands.h"

#include <llvm/ADT/StringExtras.h>

namespace opforge::npu::importer {
namespace {

/// One for each axis: its letter, or for an axis under "...", how far it is
/// from the last of those, which is less than any letter.
using Labels = std::string;
static_assert(kMaxRank < 'A');

struct Labelled {
  Tensor tensor;
  Labels labels;
};

bool has(const Labels &labels, char label) {
  return llvm::is_contained(labels, label);
}

Labels among(Labels labels, const Labels &others) {
  std::erase_if(labels, [&](char label) { return !has(others, label); });
  return labels;
}

Labels without(Labels labels, const Labels &others) {
  std::erase_if(labels, [&](char label) { return has(others, label); });
  return labels;
}

/// Reads one term, in which "..." stands for `hidden` axes.
Result<Labels> parseTerm(llvm::StringRef text, size_t hidden) {
  auto [before, after] = text.split("...");
  if (!llvm::all_of(before, llvm::isAlpha) ||
      !llvm::all_of(after, llvm::isAlpha))
    return makeError(
        "'equation' has the term '{}', expected letters and at most one '...'",
        text.str());
  Labels labels = before.str();
  for (size_t left = text.contains("...") ? hidden : 0; left > 0; --left)
    labels += static_cast<char>(left);
  return labels + after.str();
}

bool repeatsALabel(Labels labels) {
  llvm::sort(labels);
  return std::ranges::adjacent_find(labels) != labels.end();
}

Ints axesOf(const Labelled &term, const Labels &labels) {
  Ints axes;
  for (char label : labels)
    axes.push_back(static_cast<int64_t>(term.labels.find(label)));
  return axes;
}

Tensor sizesOf(Node &node, const Labelled &term, const Labels &labels) {
  return node.op("GatherV2", {node.shapeOf(term.tensor),
                              node.ints(axesOf(term, labels)), node.scalar(0)});
}

/// Keeps the elements whose positions agree on the axes that share a label.
Labelled takeDiagonals(Node &node, Labelled term) {
  for (size_t second = term.labels.size(); second-- > 0;) {
    char label = term.labels[second];
    size_t first = term.labels.find(label);
    if (first == second)
      continue;
    // With the two axes last and merged, the diagonal is every (n + 1)th
    // element.
    Ints order;
    Labels others;
    for (size_t axis = 0; axis < term.labels.size(); ++axis) {
      if (axis != first && axis != second) {
        order.push_back(static_cast<int64_t>(axis));
        others += term.labels[axis];
      }
    }
    order.insert(order.end(),
                 {static_cast<int64_t>(first), static_cast<int64_t>(second)});
    Tensor squares = node.transpose(term.tensor, order);
    Tensor n = node.sizeOf(squares, -1);
    Tensor merged = node.reshape(
        squares, node.concat({node.slice(node.shapeOf(squares), 0, -2),
                              node.op("Mul", {n, n})}));
    Tensor positions =
        node.op("Mul", {node.countTo(n), node.op("Add", {n, node.ints(1)})});
    return takeDiagonals(
        node, {node.op("GatherV2", {merged, positions, node.scalar(-1)}),
               others + label});
  }
  return term;
}

/// Where only a run tells how many axes "..." stands for, it gets this many,
/// with axes of size 1 in front.
constexpr int64_t kMostHiddenAxes = 16;

/// How many axes of `x` the "..." of its term stands for, as a vector.
Tensor countHidden(Node &node, llvm::StringRef text, const Tensor &x) {
  return node.op("Sub", {node.shapeOf(node.shapeOf(x)),
                         node.ints(llvm::count_if(text, llvm::isAlpha))});
}

/// `x` with a rank that import knows. A run checks it.
Tensor withKnownRank(Node &node, llvm::StringRef text, Tensor x) {
  if (x.shape().hasRank())
    return x;
  size_t rank = llvm::count_if(text, llvm::isAlpha);
  if (size_t dots = text.find("..."); dots != llvm::StringRef::npos) {
    auto before = static_cast<int64_t>(dots);
    Tensor shape = node.shapeOf(x);
    Tensor added = node.ones(node.op(
        "Sub", {node.ints(kMostHiddenAxes), countHidden(node, text, x)}));
    x = node.reshape(x, node.concat({node.slice(shape, 0, before), added,
                                     node.slice(shape, before, kMaxRank)}));
    rank += kMostHiddenAxes;
  }
  return node.withShape(x, Shape::ofRank(std::min(rank, kMaxRank)));
}

/// Drops the axes that `withKnownRank` put in front of every input's hidden
/// ones.
Tensor withoutAddedAxes(Node &node, llvm::ArrayRef<llvm::StringRef> texts,
                        const Labelled &y) {
  Tensor hidden = node.ints(0);
  for (auto [index, text] : llvm::enumerate(texts))
    if (text.contains("..."))
      hidden = node.op("Maximum",
                       {hidden, countHidden(node, text, node.input(index))});
  auto first =
      static_cast<int64_t>(y.labels.find(static_cast<char>(kMostHiddenAxes)));
  Tensor shape = node.shapeOf(y.tensor);
  Tensor keptFrom =
      node.op("Sub", {node.ints(first + kMostHiddenAxes), hidden});
  Tensor rest = node.op("StridedSliceV3", {shape, keptFrom, node.ints(kMaxRank),
                                           node.ints(0), node.ints(1)});
  return node.reshape(y.tensor,
                      node.concat({node.slice(shape, 0, first), rest}));
}

Result<Labelled> readTerm(Node &node, llvm::StringRef text,
                          const Tensor &given) {
  Tensor x = withKnownRank(node, text, given);
  OPFORGE_ASSIGN(size_t rank, node.rankOf(x));
  size_t letters = llvm::count_if(text, llvm::isAlpha);
  OPFORGE_ASSIGN(Labels labels,
                 parseTerm(text, rank - std::min(rank, letters)));
  if (labels.size() != rank)
    return makeError(
        "'equation' has the term '{}', expected one for an input of rank {}",
        text.str(), rank);
  return Labelled{node.widen(x), std::move(labels)};
}

/// `all` has the labels of every input. Without a `text`, the result has the
/// hidden axes, and then the letters that appear once, in order.
Result<Labels> readResult(std::optional<llvm::StringRef> text, Labels all) {
  llvm::sort(all);
  size_t hidden = 0;
  std::string implied = "...";
  for (char label : all) {
    if (!llvm::isAlpha(label))
      hidden = static_cast<unsigned char>(label);
    else if (all.find(label) == all.rfind(label))
      implied += label;
  }
  llvm::StringRef term = text.value_or(implied);
  OPFORGE_ASSIGN(Labels labels, parseTerm(term, hidden));
  if (repeatsALabel(labels) || !without(labels, all).empty())
    return makeError("'equation' has the result '{}', expected distinct "
                     "letters of the inputs",
                     term.str());
  return labels;
}

/// Sums over the axes that are not in `order`, and puts the others in it.
Labelled arrange(Node &node, Labelled term, const Labels &order) {
  if (Labels summed = without(term.labels, order); !summed.empty())
    term = {node.op("ReduceSum", {term.tensor, node.ints(axesOf(term, summed))},
                    {{"keep_dims", false}}),
            among(term.labels, order)};
  if (term.labels == order)
    return term;
  return {node.transpose(term.tensor, axesOf(term, order)), order};
}

Tensor asMatrices(Node &node, const Labelled &term, const Labels &batch,
                  const Labels &rows, const Labels &columns) {
  if (rows.size() == 1 && columns.size() == 1)
    return term.tensor;
  auto merged = [&](const Labels &labels) {
    Tensor size = node.ints(1);
    for (int64_t axis : axesOf(term, labels))
      size = node.op("Mul", {size, node.sizeOf(term.tensor, axis)});
    return size;
  };
  return node.reshape(
      term.tensor,
      node.concat({sizesOf(node, term, batch), merged(rows), merged(columns)}));
}

/// Repeats each summed axis of size 1 to the size that it has in `other`.
Tensor stretchDepth(Node &node, const Labelled &term, const Labelled &other,
                    const Labels &depth) {
  auto sizeIn = [](const Labelled &of, char label) {
    const Shape &shape = of.tensor.shape();
    return shape.hasRank() ? shape[of.labels.find(label)] : Dim::unknown();
  };
  auto mayStretch = [&](char label) {
    return has(depth, label) && !(sizeIn(term, label) == 1).isRefuted() &&
           !sizeIn(other, label).is(1);
  };
  if (llvm::none_of(term.labels, mayStretch))
    return term.tensor;
  std::vector<Tensor> sizes;
  for (char label : term.labels)
    sizes.push_back(mayStretch(label) ? sizesOf(node, other, {label})
                                      : node.ints(1));
  return node.op("Expand", {term.tensor, node.concat(sizes)});
}

/// Keeps the axes that are `needed`, and sums over the rest.
Labelled multiply(Node &node, Labelled left, Labelled right,
                  const Labels &needed) {
  Labels shared = among(left.labels, right.labels);
  Labels batch = among(shared, needed);
  Labels depth = without(shared, needed);
  Labels rows = among(without(left.labels, shared), needed);
  Labels columns = among(without(right.labels, shared), needed);
  left = arrange(node, left, batch + rows + depth);
  right = arrange(node, right, batch + depth + columns);
  left.tensor = stretchDepth(node, left, right, depth);
  right.tensor = stretchDepth(node, right, left, depth);
  // Once merged, sizes that differ could pass for equal.
  if (depth.size() > 1)
    right.tensor =
        node.op("BroadcastTo",
                {right.tensor, node.concat({sizesOf(node, right, batch),
                                            sizesOf(node, left, depth),
                                            sizesOf(node, right, columns)})});
  Labelled y{multiplyMatrices(node, asMatrices(node, left, batch, rows, depth),
                              asMatrices(node, right, batch, depth, columns)),
             batch + rows + columns};
  if (rows.size() != 1 || columns.size() != 1)
    y.tensor =
        node.reshape(y.tensor, node.concat({sizesOf(node, y, batch),
                                            sizesOf(node, left, rows),
                                            sizesOf(node, right, columns)}));
  return y;
}

Status convertEinsum(Node &node) {
  constexpr size_t kMostInputs = 64;
  std::string equation = node.getString("equation");
  std::erase(equation, ' ');
  auto [inputText, resultText] = llvm::StringRef(equation).split("->");
  llvm::SmallVector<llvm::StringRef> texts;
  inputText.split(texts, ',');
  if (texts.size() != node.inputs().size())
    return makeError(
        "'equation' has {} terms, expected {} (one for each input)",
        texts.size(), node.inputs().size());
  if (texts.size() > kMostInputs)
    return node.unsupported("{} inputs are not supported, only up to {}",
                            texts.size(), kMostInputs);

  std::vector<Labelled> terms(texts.size());
  Labels pending;
  for (auto [index, term] : llvm::enumerate(terms)) {
    OPFORGE_ASSIGN(term, readTerm(node, texts[index], node.input(index)));
    pending += term.labels;
  }
  bool isExplicit = inputText.size() < equation.size();
  OPFORGE_ASSIGN(
      Labels result,
      readResult(isExplicit ? std::optional(resultText) : std::nullopt,
                 pending));

  Labelled y = takeDiagonals(node, terms.front());
  pending.erase(0, terms.front().labels.size());
  for (const Labelled &term : llvm::drop_begin(terms)) {
    pending.erase(0, term.labels.size());
    y = multiply(node, y, takeDiagonals(node, term), result + pending);
  }
  y = arrange(node, y, result);
  bool hasAddedAxes = llvm::any_of(llvm::enumerate(texts), [&](auto text) {
    return text.value().contains("...") &&
           !node.input(text.index()).shape().hasRank();
  });
  if (hasAddedAxes && has(result, kMostHiddenAxes))
    y.tensor = withoutAddedAxes(node, texts, y);
  return node.give(node.cast(y.tensor, node.input(0).dtype()));
}

} // namespace

void registerEinsumConverters(Converters &converters) {
  converters["Einsum"] = convertEinsum;
}

} // namespace opforge::npu::importer
