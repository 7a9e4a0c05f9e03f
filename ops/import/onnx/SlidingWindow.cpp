#include "opforge/ops/import/onnx/SlidingWindow.h"

#include "opforge/infershape/common/SlidingWindow.h"

namespace opforge::npu::importer {

Tensor inSupportedType(Node &node, const Tensor &x, DTypeSet dtypes) {
  if (x.dtype() != DType::F64)
    return x;
  node.cannotRun("the element type {} is not supported, only {}", x.dtype(),
                 dtypes);
  return node.cast(x, DType::F32);
}

Result<WindowAttrs> WindowAttrs::read(Node &node, size_t rank) {
  if (rank <= kFirstSpatialAxis)
    return makeError("has an input of rank {}, expected at least 3", rank);
  size_t axes = rank - kFirstSpatialAxis;
  if (axes > 3)
    return node.unsupported("{} spatial axes are not supported, only 1 to 3",
                            axes);
  WindowAttrs window(node, axes);
  OPFORGE_TRY(window.copyList("strides", "strides", 1));
  OPFORGE_TRY(window.copyList("dilations", "dilations", 1));
  OPFORGE_TRY(window.copyPadding());
  return window;
}

Status WindowAttrs::copyList(std::string_view from, std::string to,
                             int64_t neutral) {
  if (!node->hasAttr(from))
    return {};
  Ints list = node->getInts(from);
  if (list.size() != axes)
    return makeError(
        "'{}' is {}, expected one entry for each of {} spatial axes", from,
        list, axes);
  if (axes == 1)
    list.insert(list.begin(), neutral);
  attributes.set(std::move(to), std::move(list));
  return {};
}

Status WindowAttrs::copyPadding() {
  std::string mode = node->getString("auto_pad", "");
  Ints pads = node->getInts("pads", Ints(2 * axes, 0));
  if (pads.size() != 2 * axes)
    return makeError("'pads' is {}, expected {} entries", pads, 2 * axes);
  if (mode == "SAME_UPPER" || mode == "SAME_LOWER") {
    attributes.set("auto_pad", mode);
    return {};
  }
  if (!mode.empty() && mode != "NOTSET" && mode != "VALID")
    return makeError(
        "'auto_pad' is '{}', expected NOTSET, SAME_UPPER, SAME_LOWER or VALID",
        mode);
  if (mode == "VALID" || node->hasAttr("output_shape"))
    return {};
  // ONNX lists every start, and then every end.
  Ints pairs(axes == 1 ? 2 : 0, 0);
  for (size_t axis = 0; axis < axes; ++axis)
    pairs.insert(pairs.end(), {pads[axis], pads[axes + axis]});
  attributes.set("pads", std::move(pairs));
  return {};
}

} // namespace opforge::npu::importer
