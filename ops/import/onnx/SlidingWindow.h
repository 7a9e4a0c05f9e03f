// What the converters of convolutions and pools share.

#ifndef OPFORGE_OPS_IMPORT_ONNX_SLIDINGWINDOW_H
#define OPFORGE_OPS_IMPORT_ONNX_SLIDINGWINDOW_H

#include "opforge/ops/import/onnx/Node.h"

namespace opforge::npu::importer {

/// `x`, unless it is f64, which `dtypes` lacks. The node then cannot run, and
/// gets its shapes from an f32 stand-in.
Tensor inSupportedType(Node &node, const Tensor &x, DTypeSet dtypes);

/// A node's strides, dilations and padding, as our operators take them. One
/// spatial axis becomes two, of which the first has size 1.
class WindowAttrs {
public:
  /// For operands of this rank.
  static Result<WindowAttrs> read(Node &node, size_t rank);

  /// Copies the list `from`, if the node has it, which has an entry for each
  /// spatial axis. An added axis gets `neutral`.
  Status copyList(std::string_view from, std::string to, int64_t neutral);
  bool isVolume() const { return axes == 3; }

  /// To and from the rank that our operators take.
  Tensor expand(const Tensor &x) const {
    return axes == 1 ? node->unsqueeze(x, {2}) : x;
  }
  Tensor collapse(const Tensor &y) const {
    return axes == 1 ? node->squeeze(y, {2}) : y;
  }

  Attributes attributes;

private:
  WindowAttrs(Node &node, size_t axes) : node(&node), axes(axes) {}
  Status copyPadding();

  Node *node;
  size_t axes;
};

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_SLIDINGWINDOW_H
