// A function as a layout problem.

#ifndef OPFORGE_OPS_TRANSFORMS_LAYOUTGRAPH_H
#define OPFORGE_OPS_TRANSFORMS_LAYOUTGRAPH_H

#include "opforge/tiling/Target.h"
#include "opforge/tiling/graph/FormatSearch.h"

#include <mlir/Interfaces/FunctionInterfaces.h>

namespace opforge::npu {

/// It has the tensors whose types tell their rank and layout. A conversion that
/// leaves the origin as it is has no op here: its result is the same tensor.
struct LayoutGraph {
  static LayoutGraph of(mlir::FunctionOpInterface function,
                        const Target &target);

  struct Node {
    /// For a block's arguments, the op that holds the block.
    mlir::Operation *op;
    /// One for each of the problem's inputs.
    llvm::SmallVector<mlir::OpOperand *> uses;
    /// Whether its types may change.
    bool isFlexible = false;
  };

  LayoutProblem problem;
  /// By the problem's numbers. Nodes are in program order.
  std::vector<Layout> layouts;
  std::vector<mlir::Value> tensors;
  std::vector<Node> nodes;

  /// The operands that give only a shape, with their tensors. Any layout
  /// serves.
  std::vector<std::pair<mlir::OpOperand *, size_t>> shapeUses;
  /// The conversions that were left out, in program order, with their tensors.
  std::vector<std::pair<mlir::Operation *, size_t>> conversions;
};

} // namespace opforge::npu

#endif // OPFORGE_OPS_TRANSFORMS_LAYOUTGRAPH_H
