// Builds the operators that work out a symbolic size.

#ifndef OPFORGE_OPS_IMPORT_ONNX_FLOW_SIZEWRITER_H
#define OPFORGE_OPS_IMPORT_ONNX_FLOW_SIZEWRITER_H

#include "opforge/ops/analysis/FunctionShapes.h"
#include "opforge/ops/import/onnx/Builder.h"

namespace opforge::npu::importer {

struct SizeWriter {
  Builder &ops;
  const FunctionShapes &shapes;
  /// The tensors whose dims and elements it may read.
  llvm::ArrayRef<mlir::Value> sources;

  /// An i64 vector of one element, unless the sources do not decide the size.
  std::optional<Tensor> write(Dim size) const;

private:
  std::optional<Tensor> read(Dim size) const;
  std::optional<Tensor> write(const opforge::detail::Atom &atom) const;
};

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_FLOW_SIZEWRITER_H
