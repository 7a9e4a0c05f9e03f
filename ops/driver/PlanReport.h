// What `opforge plan` shows of a tiled function.

#ifndef OPFORGE_OPS_DRIVER_PLANREPORT_H
#define OPFORGE_OPS_DRIVER_PLANREPORT_H

#include "opforge/ops/driver/Graph.h"
#include "opforge/ops/ir/LaunchOps.h"
#include "opforge/registry/TensorDesc.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace opforge::driver {

using NamedSizes = std::vector<std::pair<std::string, int64_t>>;

/// "batch=64" for each.
std::vector<std::string> toDimBounds(const NamedSizes &sizes);

struct LaunchReport {
  npu::LaunchOp op;
  /// Of the operands, but for those that hold only axes or amounts.
  std::vector<std::string> inputFormats;
  TensorDesc result;
  /// What its TransData, or each among its steps, reads and writes.
  Dim conversionBytes = 0;
  int64_t conversions = 0;
  /// Empty unless a pass inserted a conversion.
  std::string forcedBy;
};

/// A total is unknown if a size is, or if a launch is in a branch or a loop.
struct PlanReport {
  /// Fixes the dims that are still open, and tiles the graph.
  static Result<PlanReport> of(Graph &graph, const Target &target,
                               npu::Optimizations optimizations);

  NamedSizes assumedSizes;
  std::vector<LaunchReport> launches;
  Dim bytesMoved = 0;
  Dim conversionBytes = 0;
  int64_t conversions = 0;
  /// The arena that holds results, intermediates and workspace, and the most of
  /// it that is alive at once. Outlined code's temporaries are left out.
  Dim peakBytes = 0;
  Dim liveBytes = 0;
};

/// For a value that has a slot, and so a valid type. "ND" if it is plain.
std::string formatOf(mlir::Value value);

/// "f16[1, 2, 8, 8, 16] NC1HWC0".
std::string describeTensor(const TensorDesc &desc);

} // namespace opforge::driver

#endif // OPFORGE_OPS_DRIVER_PLANREPORT_H
