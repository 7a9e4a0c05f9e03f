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
  bool isTransposed = node.type() == "ConvTranspose";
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
  llvm::append_range(inputs, node.inputs().drop_front(
                                 std::min<size_t>(2, node.inputs().size())));
  for (Tensor &input : inputs)
    input = inSupportedType(node, input, kProductTypes);
  std::string name = fmt::format("Conv{}D{}", window.isVolume() ? 3 : 2,
                                 isTransposed ? "Transpose" : "");
  Tensor y = window.collapse(node.op(name, inputs, window.attributes));
  return node.give(x.dtype() == DType::F64 ? node.cast(y, x.dtype()) : y);
}

} // namespace

void registerConvConverters(Converters &converters) {
  for (const char *name : {"Conv", "ConvTranspose"})
    converters[name] = convertConv;
}

} // namespace opforge::npu::importer
