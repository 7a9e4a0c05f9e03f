// The walk over a model's graphs, which hands each node to its converter.

#ifndef OPFORGE_OPS_IMPORT_ONNX_IMPORTER_H
#define OPFORGE_OPS_IMPORT_ONNX_IMPORTER_H

#include "opforge/ops/analysis/FunctionShapes.h"
#include "opforge/ops/import/onnx/Functions.h"
#include "opforge/ops/import/onnx/Model.h"
#include "opforge/ops/import/onnx/Node.h"
#include "opforge/ops/import/onnx/TensorReader.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace opforge::npu::importer {

using AttributeProtos =
    std::map<std::string, onnx::AttributeProto *, std::less<>>;

/// One graph, or one call of a function.
struct Scope {
  /// Null if no tensor of that name is in sight.
  const Tensor *find(llvm::StringRef name) const;

  /// The graph around a branch.
  const Scope *parent = nullptr;
  int64_t opset = 0;
  /// Those of the call.
  const AttributeProtos *arguments = nullptr;
  /// It leads the names inside a function.
  std::string prefix;
  std::optional<GraphPath> path;
  bool mayNotRun = false;
  llvm::StringMap<Tensor> tensors;
  /// What the file says of its tensors, which may be stale.
  llvm::StringMap<const onnx::TypeProto::Tensor *> annotations;
};

/// A node that is being imported.
struct NodeSite {
  const onnx::NodeProto &proto;
  int index;
  Scope &scope;
  mlir::Location place;
  /// With those that refer to a call's resolved.
  AttributeProtos attributes;
};

/// Methods fail with a diagnostic.
class Importer {
public:
  Importer(std::string path, Functions functions, mlir::MLIRContext *context);

  mlir::FailureOr<Model> run(onnx::ModelProto &proto);

private:
  using Tensors = std::vector<Tensor>;

  // Graph.cpp: inputs, outputs and names.
  mlir::Location locate(const llvm::Twine &part = "");
  static mlir::LogicalResult fail(mlir::Location place, const Error &error);
  Builder builderAt(mlir::Location place, const Scope &scope,
                    llvm::StringRef stem);
  mlir::LogicalResult importInputs(const onnx::GraphProto &graph, Scope &scope);
  mlir::LogicalResult importInitializers(onnx::GraphProto &graph, Scope &scope);
  mlir::FailureOr<Tensors> importGraph(onnx::GraphProto &graph, Scope &scope);
  /// Makes `tensor` known by `name`. Where its value goes by another, a cast
  /// carries this one.
  mlir::LogicalResult define(Scope &scope, const std::string &name,
                             const Tensor &tensor, llvm::StringRef maker,
                             mlir::Location place);
  void checkAnnotation(const Scope &scope, const std::string &name,
                       const Tensor &tensor, mlir::Location place);
  /// The most recent op in the block, or null.
  mlir::Operation *lastOp();

  // Nodes.cpp: one node at a time.
  mlir::LogicalResult importNodes(Nodes &nodes, Scope &scope);
  mlir::LogicalResult importNode(onnx::NodeProto &proto, int index,
                                 Scope &scope);
  Result<NodeParts> readParts(const NodeSite &site);
  mlir::FailureOr<Tensors> convert(const NodeSite &site,
                                   const NodeParts &parts);
  void nameResults(const NodeSite &site, llvm::ArrayRef<Tensor> outputs,
                   mlir::Operation *before);
  void recoverRanks(const NodeSite &site, Tensors &outputs);

  // Regions.cpp: branches and calls.
  mlir::FailureOr<Tensors> importIf(const NodeSite &site,
                                    const NodeParts &parts);
  mlir::FailureOr<Tensors> importBranch(const NodeSite &site, const char *name,
                                        bool mayNotRun);
  mlir::FailureOr<Tensors> importCall(const NodeSite &site,
                                      const NodeParts &parts, Function &callee);

  // UnknownOps.cpp: plugins, and what nothing converts.
  /// The name that a node's rule has, or would have, in the registry.
  std::string registryNameOf(const onnx::NodeProto &proto) const;
  static Status convertByRule(Node &node, const OpDef &def);
  Tensors importUnknown(const NodeSite &site, const NodeParts &parts,
                        llvm::StringRef reason);
  mlir::Operation *createUnknown(mlir::Location loc, llvm::StringRef name,
                                 mlir::ValueRange inputs,
                                 llvm::ArrayRef<Tensor> outputs,
                                 llvm::StringRef reason);

  std::string path;
  Functions functions;
  mlir::OpBuilder builder;
  TensorReader reader;
  Model model;
  mlir::func::FuncOp function;
  int64_t staleAnnotations = 0;
  bool hasUnknownOps = false;

  /// Symbolic inference of the ops so far, for the rare rank that needs it.
  struct Analysis {
    explicit Analysis(mlir::func::FuncOp function);

    Callees callees;
    InferenceState state;
    std::unique_ptr<FunctionShapes> shapes;
    mlir::Operation *reached = nullptr;
  };
  std::optional<Analysis> analysis;
};

/// The highest version of ONNX's own domain among `imports`, or else `absent`.
Result<int64_t> readOpset(
    const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto> &imports,
    int64_t absent);

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_IMPORTER_H
