// What `opforge plan` shows of a tiled function.

#ifndef OPFORGE_TOOLS_REPORT_PLANREPORT_H
#define OPFORGE_TOOLS_REPORT_PLANREPORT_H

#include "opforge/ops/ir/LaunchOps.h"
#include "opforge/registry/TensorDesc.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace opforge::tools {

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
  /// Outlines the function's other ops. Fails with a diagnostic.
  static mlir::FailureOr<PlanReport> of(mlir::func::FuncOp function);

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

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_REPORT_PLANREPORT_H
