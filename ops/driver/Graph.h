// The user's graph: parsed, narrowed to one entry function, and compiled.

#ifndef OPFORGE_OPS_DRIVER_GRAPH_H
#define OPFORGE_OPS_DRIVER_GRAPH_H

#include "opforge/kernels/runtime/Executor.h"
#include "opforge/ops/Passes.h"
#include "opforge/ops/Session.h"
#include "opforge/ops/driver/Diagnostics.h"
#include "opforge/ops/host/Jit.h"
#include "opforge/ops/import/onnx/Model.h"
#include "opforge/ops/ir/Names.h"

#include <llvm/Support/SourceMgr.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace opforge::driver {

/// Gives `operators` to each context that is made from `dialects`. They must
/// outlive it.
void registerOperators(mlir::DialectRegistry &dialects,
                       const Registry &operators);

/// The host gets a core for each thread. 0 threads are as many as it has.
Result<Target> loadTarget(const std::string &name, int threads);

/// Each step changes the module, so they come in the order that they are
/// declared in. An error that MLIR reported holds its diagnostics.
class Graph {
public:
  /// The registry and the log must outlive it.
  static Result<std::unique_ptr<Graph>> load(const std::string &path,
                                             const LoadOptions &options,
                                             const Registry &operators,
                                             DiagnosticLog &log);

  /// The first step of `--npu-compile`.
  Status inlineCalls();
  /// Runs `--npu-compile` as far as shapes.
  Status inferShapes();
  /// Runs `--npu-compile` as far as launches.
  Status tile(const Target &target, npu::Optimizations optimizations);
  /// Runs the rest of it.
  Status lowerToCalls();
  /// Makes machine code of that, and an executor for it.
  Status link(const Target &target, int threads);
  Executor &getExecutor() { return executor.value(); }

  /// For any other work on the module: a failure as the diagnostics behind it.
  Status check(mlir::LogicalResult result);

  mlir::ModuleOp getModule() { return *module; }
  /// These three are valid until `lowerToCalls`.
  mlir::func::FuncOp getEntry() { return entry; }
  std::vector<std::string> argumentNames();
  /// The source's names for what it returns, or else "result0" and so on.
  std::vector<std::string> resultNames();
  /// Null unless it came from an ONNX file. Its module is `getModule()`.
  const npu::importer::Model *getModel() const {
    return model ? &*model : nullptr;
  }

private:
  Graph(const Registry &operators, DiagnosticLog &log);
  mlir::LogicalResult parse();
  Status selectEntry(const std::string &path, const std::string &name);

  DiagnosticLog &log;
  llvm::SourceMgr sources;
  mlir::MLIRContext context;
  mlir::SourceMgrDiagnosticHandler diagnostics;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp entry;
  std::string entryName;
  std::optional<npu::importer::Model> model;
  std::optional<npu::JitProgram> jit;
  std::optional<Executor> executor;
};

} // namespace opforge::driver

#endif // OPFORGE_OPS_DRIVER_GRAPH_H
