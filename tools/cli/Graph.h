// The user's graph: parsed, narrowed to one entry function, and compiled.

#ifndef OPFORGE_TOOLS_CLI_GRAPH_H
#define OPFORGE_TOOLS_CLI_GRAPH_H

#include "opforge/ops/Passes.h"
#include "opforge/ops/import/onnx/Model.h"
#include "opforge/ops/ir/Names.h"
#include "opforge/tiling/Target.h"

#include <llvm/Support/SourceMgr.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/BuiltinOps.h>

namespace opforge::tools {

/// MLIR's diagnostics go to standard error with their source lines. A method
/// that has printed one returns an error with no message.
class Graph {
public:
  /// `entry` may be empty, for @main or else the only public function. A
  /// model's inputs among `keptInputs` are arguments even if they have
  /// defaults.
  static Result<std::unique_ptr<Graph>>
  load(const std::string &path, const std::string &entry,
       llvm::ArrayRef<std::string> keptInputs);

  /// The first step of `--npu-compile`.
  Status inlineCalls();
  /// Runs `--npu-compile` as far as shapes.
  Status inferShapes();
  /// Runs `--npu-compile` as far as launches.
  Status tile(const Target &target, npu::Optimizations optimizations);
  /// Runs the rest of it.
  Status lowerToCalls();

  mlir::ModuleOp getModule() { return *module; }
  mlir::func::FuncOp getEntry() { return entry; }
  /// Null unless it came from an ONNX file. Its module is `getModule()`.
  const npu::importer::Model *getModel() const {
    return model ? &*model : nullptr;
  }

private:
  Graph();
  mlir::LogicalResult parse();
  Status selectEntry(const std::string &path, const std::string &name);

  llvm::SourceMgr sources;
  mlir::MLIRContext context;
  mlir::SourceMgrDiagnosticHandler diagnostics;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp entry;
  std::optional<npu::importer::Model> model;
};

using npu::nameOf;

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_CLI_GRAPH_H
