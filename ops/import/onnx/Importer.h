// The walk over a model's graphs, which hands each node to its converter.

#ifndef OPFORGE_OPS_IMPORT_ONNX_IMPORTER_H
#define OPFORGE_OPS_IMPORT_ONNX_IMPORTER_H

#include "opforge/ops/analysis/FunctionShapes.h"
#include "opforge/ops/import/onnx/Functions.h"
#include "opforge/ops/import/onnx/Model.h"
#include "opforge/ops/import/onnx/Node.h"
#include "opforge/ops/import/onnx/TensorReader.h"
#include "opforge/ops/import/onnx/flow/Bundle.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace opforge::npu::importer {

using AttributeProtos =
    std::map<std::string, onnx::AttributeProto *, std::less<>>;

/// One graph, or one call of a function.
struct Scope {
  /// Null if no tensor of that name is in sight.
  const Tensor *find(llvm::StringRef name) const;

  /// The graph around a branch, or around the body of a loop.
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
  /// Its nodes, and the indices of those after the one being imported.
  Nodes *nodes = nullptr;
  llvm::ArrayRef<int> pending;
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

/// Why a branch or a loop is imported as an unknown operator.
constexpr llvm::StringLiteral kMixedRanks =
    "a sequence whose length only a run reveals is not supported unless its "
    "tensors have one rank";

/// Methods fail with a diagnostic.
class Importer {
public:
  Importer(std::string path, Functions functions, mlir::MLIRContext *context);

  mlir::FailureOr<Model> run(onnx::ModelProto &proto);

private:
  friend class LoopBuilder;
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

  // flow/Drafts.cpp: bodies, and inference of what is built so far.
  struct BodyUse {
    /// The attribute that holds it.
    const char *name;
    size_t numOutputs;
    bool mayNotRun = true;
    /// Set if it is inlined several times, so that no one annotation holds.
    bool isOneOfMany = false;
  };
  Builder builderAt(const NodeSite &site);
  static mlir::Location locateFlow(const NodeSite &site);
  static mlir::FailureOr<onnx::GraphProto *> findBody(const NodeSite &site,
                                                      llvm::StringRef name);
  mlir::FailureOr<Tensors> importBody(const NodeSite &site, const BodyUse &use,
                                      llvm::ArrayRef<Tensor> inputs = {});
  /// Calls `build` inside a new block of a region that no op holds yet.
  mlir::LogicalResult draft(mlir::Region &region,
                            llvm::function_ref<mlir::LogicalResult()> build);
  void discard(mlir::Region &region);
  /// Of the function's own block.
  FunctionShapes &inferSoFar();
  /// Of the open drafts too, and then of an op that is in no block yet.
  void inferAhead(mlir::Operation *next,
                  llvm::function_ref<void(const FunctionShapes &)> use);
  mlir::Value extractScalar(mlir::Location loc, const Tensor &scalar);
  /// A run checks the i1 scalar, and inference takes it as a fact.
  void assertThat(const NodeSite &site, const Tensor &condition,
                  llvm::StringRef message);
  /// The values that hold each bundle in its form.
  mlir::FailureOr<llvm::SmallVector<mlir::Value>>
  passOn(const NodeSite &site, llvm::ArrayRef<Bundle> given,
         llvm::ArrayRef<Bundle> forms);

  // flow/Branches.cpp: If.
  struct Branch;
  mlir::FailureOr<Tensors> importIf(const NodeSite &site,
                                    const NodeParts &parts);
  /// Whether the next nodes are valid if this one gives `outputs`.
  bool canFollow(const NodeSite &site, const Tensors &outputs);
  std::optional<size_t> findOnlyViable(const NodeSite &site,
                                       llvm::ArrayRef<Branch> branches);
  mlir::FailureOr<Tensors> joinBranches(const NodeSite &site,
                                        const NodeParts &parts,
                                        const Tensor &flag,
                                        llvm::MutableArrayRef<Branch> branches);

  // flow/LoopNodes.cpp: Loop, Scan and SequenceMap.
  mlir::FailureOr<Tensors> importLoop(const NodeSite &site,
                                      const NodeParts &parts);
  mlir::FailureOr<Tensors> importScan(const NodeSite &site,
                                      const NodeParts &parts);
  mlir::FailureOr<Tensors> scanEachOfBatch(
      const NodeSite &site, const NodeParts &parts,
      llvm::ArrayRef<Tensor> operands,
      llvm::function_ref<mlir::FailureOr<Tensors>(llvm::ArrayRef<Tensor>)>
          scanOver);
  mlir::FailureOr<Tensors> importSequenceMap(const NodeSite &site,
                                             const NodeParts &parts);
  Repeater repeaterFor(const NodeSite &site, const NodeParts &parts);

  // flow/SequenceNodes.cpp: sequences and optionals.
  /// Nothing unless the node has a body, or works on sequences or optionals.
  std::optional<mlir::FailureOr<Tensors>> convertFlow(const NodeSite &site,
                                                      const NodeParts &parts);
  /// Imports the node as unknown, unless the error is the model's own.
  mlir::FailureOr<Tensors> giveUp(const NodeSite &site, const NodeParts &parts,
                                  const Node &node, const Error &error);
  /// A scope holds a sequence or an optional as an empty tensor, its handle.
  Tensor wrap(Builder &ops, Bundle bundle);
  Tensor wrap(const NodeSite &site, Bundle bundle);
  Bundle unwrap(const Tensor &tensor) const;
  llvm::SmallVector<Bundle, 0> unwrapAll(llvm::ArrayRef<Tensor> tensors) const;

  // ForeignInputs.cpp.
  /// The argument itself, unless no run can take the input.
  Tensor standInFor(const onnx::ValueInfoProto &input, const Tensor &argument,
                    mlir::Location place, const Scope &scope);

  // Calls.cpp: the model's functions.
  mlir::FailureOr<Tensors> importCall(const NodeSite &site,
                                      const NodeParts &parts, Function &callee);

  // UnknownOps.cpp: plugins, and what nothing converts.
  /// The name that a node's rule has, or would have, in the registry.
  std::string registryNameOf(const onnx::NodeProto &proto) const;
  static Status convertByRule(Node &node, const OpDef &def);
  Tensors importUnknown(const NodeSite &site, const NodeParts &parts,
                        llvm::StringRef reason);
  /// Results that cannot be computed, with the types and shapes of the node's.
  Tensors importShapes(const NodeSite &site, const Node &node);
  /// Null if there is none, or the model or a plugin defines the operator.
  const Converter *findConverter(const onnx::NodeProto &proto);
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
  /// With each time that a body was read again.
  int64_t nodesImported = 0;

  /// By handle.
  llvm::DenseMap<mlir::Value, Bundle> bundles;
  /// Outermost first.
  llvm::SmallVector<mlir::Block *> openDrafts;
  /// They are kept, since `bundles` and inference know values by address.
  std::deque<mlir::Region> discarded;
  /// Set while nodes are imported only to see whether they are valid.
  bool isTrying = false;
  /// The counters of the loops whose bodies are being built.
  Tensors iterations;
  /// What each loop was found to carry, by its node, its prefix and their
  /// count.
  std::map<std::tuple<const onnx::NodeProto *, std::string, size_t>,
           llvm::SmallVector<Bundle, 0>>
      settledForms;

  /// Symbolic inference of the ops so far, for ranks and control flow.
  struct Analysis {
    explicit Analysis(mlir::func::FuncOp function);

    Callees callees;
    InferenceState state;
    std::unique_ptr<FunctionShapes> shapes;
    mlir::Operation *reached = nullptr;
  };
  std::optional<Analysis> analysis;
};

Shape readShape(const onnx::TypeProto::Tensor &type);
const onnx::TypeProto &withoutOptional(const onnx::TypeProto &type);

/// The highest version of ONNX's own domain among `imports`, or else `absent`.
Result<int64_t> readOpset(
    const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto> &imports,
    int64_t absent);

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_IMPORTER_H
