// What `opforge plan` shows of a tiled function.

#ifndef OPFORGE_OPS_DRIVER_PLANREPORT_H
#define OPFORGE_OPS_DRIVER_PLANREPORT_H

#include "opforge/ops/driver/Graph.h"
#include "opforge/ops/ir/LaunchOps.h"
#include "opforge/ops/pto/lowering/Lowering.h"
#include "opforge/registry/TensorDesc.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace opforge::driver {

using NamedSizes = std::vector<std::pair<std::string, int64_t>>;

/// "batch=64" for each.
std::vector<std::string> toDimBounds(const NamedSizes &sizes);

/// How a launch runs on a chip that has tile programs.
struct ChipReport {
  pto::LoweredLaunch::Unit unit;
  /// Why the host runs it.
  std::string reason;
  /// The rest is for a launch on the chip whose amounts are all known.
  std::optional<pto::Estimate> estimate;
  /// The time of its least traffic, at peak rates.
  double floorSeconds = 0;
  int64_t kernels = 0;
  int64_t cores = 0;
  int64_t tiles = 0;
  int64_t bufferBytes = 0;
  int64_t workspaceBytes = 0;
  std::vector<chip::KernelCall::Grid> grids;
};

struct LaunchReport {
  npu::LaunchOp op;
  /// Of the operands, but for those that hold only axes or amounts.
  std::vector<std::string> inputFormats;
  TensorDesc result;
  /// Unknown if it is planned at run time.
  Dim bytesMoved = Dim::unknown();
  /// What its TransData, or each among its steps, reads and writes.
  Dim conversionBytes = 0;
  int64_t conversions = 0;
  /// Empty unless a pass inserted a conversion.
  std::string forcedBy;
  std::optional<ChipReport> chip;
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
  /// Of the launches on a chip's own cores, one after another.
  std::optional<double> estimatedSeconds;
};

/// For a value that has a slot, and so a valid type. "ND" if it is plain.
std::string formatOf(mlir::Value value);

/// "f16[1, 2, 8, 8, 16] NC1HWC0".
std::string describeTensor(const TensorDesc &desc);

} // namespace opforge::driver

#endif // OPFORGE_OPS_DRIVER_PLANREPORT_H
