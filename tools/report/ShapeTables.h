// What `opforge shapes` shows: every tensor's dims as expressions, and where
// they come from.

#ifndef OPFORGE_TOOLS_REPORT_SHAPETABLES_H
#define OPFORGE_TOOLS_REPORT_SHAPETABLES_H

#include "opforge/ops/driver/NamedTensors.h"
#include "opforge/tools/report/Document.h"
#include "opforge/tools/report/Json.h"

namespace opforge::tools {

Document describeShapes(mlir::func::FuncOp function,
                        const driver::GraphShapes &inferred);
json::Value shapesToJson(mlir::func::FuncOp function,
                         const driver::GraphShapes &inferred);

/// Where each dim of a tensor comes from, or where it was lost.
struct ShapeExplanation {
  static ShapeExplanation of(const driver::NamedTensor &tensor,
                             const npu::FunctionShapes &shapes);

  Document document;
  json::Value json = nullptr;
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_REPORT_SHAPETABLES_H
