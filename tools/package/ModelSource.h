// A package's model.c: the order of its launches, and its library's fields.

#ifndef OPFORGE_TOOLS_PACKAGE_MODELSOURCE_H
#define OPFORGE_TOOLS_PACKAGE_MODELSOURCE_H

#include "opforge/ops/host/codegen/LibraryObject.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace opforge::tools {

/// The statements of a function that `--npu-lower-to-calls` made, as C, so that
/// a package builds for any processor.
std::string spellSteps(mlir::func::FuncOp lowered);

/// It defines `function`, and takes the data from the files beside it.
std::string spellModel(const std::string &steps, const std::string &function,
                       const npu::LibraryData &data, size_t outlinedCount);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_PACKAGE_MODELSOURCE_H
