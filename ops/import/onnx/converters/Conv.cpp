// Convolutions, and their transposes.

#include "opforge/infershape/ops/nn/MatMul.h"
#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/SlidingWindow.h"

namespace opforge::npu::importer {
namespace {

/// The filter, with what `kernel_shape` says of it.
Result<Tensor> readFilter(Node &node) {
  const Tensor &filter = node.input(1);
  if (!node.hasAttr("kernel_shape"))
    return filter;
  Ints taps = node.getInts("kernel_shape");
  Shape claimed = Shape::ofRank(2);
  for (int64_t size : taps)
    claimed.append(size);
  std::optional<Shape> both = meet(filter.shape(), claimed);
  if (!both || llvm::any_of(taps, [](int64_t size) { return size < 1; }))
    return makeError(
        "'kernel_shape' is {}, expected the spatial sizes of the filter {}",
        taps, filter.shape());
  return node.withShape(filter, *both);
}

Status convertConv(Node &node) {
  bool isInteger = node.type() == "ConvInteger";
  bool isTransposed = node.type() == "ConvTranspose";
  OPFORGE_TRY(requireType(node, isInteger ? kQuantizedTypes : kProductTypes));
  const Tensor &x = node.input(0);
  OPFORGE_ASSIGN(Tensor filter, readFilter(node));
  OPFORGE_ASSIGN(size_t rank, node.rankOf(x.shape().hasRank() ? x : filter));
  OPFORGE_ASSIGN(WindowAttrs window, WindowAttrs::read(node, rank));
  window.attributes.set("groups", node.getInt("group", 1));
  if (isTransposed) {
    OPFORGE_TRY(window.copyList("output_padding", "output_padding", 0));
    OPFORGE_TRY(window.copyList("output_shape", "output_shape", 1));
  }
  llvm::SmallVector<Tensor, 4> inputs{window.expand(x), window.expand(filter)};
  if (isInteger && node.hasInput(3) && !node.hasInput(2))
    inputs.append({node.scalar(0, x.dtype()), node.input(3)});
  else
    llvm::append_range(inputs, node.inputs().drop_front(
                                   std::min<size_t>(2, node.inputs().size())));
  std::string name = fmt::format("Conv{}D{}", window.isVolume() ? 3 : 2,
                                 isTransposed ? "Transpose" : "");
  return node.give(window.collapse(
      node.op(isInteger ? node.type() : name, inputs, window.attributes)));
}

} // namespace

void registerConvConverters(Converters &converters) {
  for (const char *name : {"Conv", "ConvInteger", "ConvTranspose"})
    converters[name] = convertConv;
}

} // namespace opforge::npu::importer
