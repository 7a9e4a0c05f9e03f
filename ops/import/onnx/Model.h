// An imported model, with what the tools need to speak of it in ONNX's terms.

#ifndef OPFORGE_OPS_IMPORT_ONNX_MODEL_H
#define OPFORGE_OPS_IMPORT_ONNX_MODEL_H

#include "opforge/registry/Result.h"
#include "opforge/registry/TensorDesc.h"

#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/OwningOpRef.h>

#include <map>
#include <set>

namespace opforge::npu::importer {

/// On each result of the function.
constexpr llvm::StringLiteral kResultNameAttr = "onnx.name";
/// On an `npu.custom` that stands for a node we could not convert. It is empty
/// if the cause lies with an earlier node.
constexpr llvm::StringLiteral kReasonAttr = "onnx.reason";
/// On such an op if the graph gives its results their shapes.
constexpr llvm::StringLiteral kHasShapesAttr = "onnx.has_shapes";

/// A rule that declares this attribute takes a node that leaves inputs out. It
/// gets their positions, and an empty tensor at each.
constexpr llvm::StringLiteral kOmittedInputsAttr = "__omitted_inputs";
/// One that declares this takes a node with attributes that `AttrValue` cannot
/// hold. It gets their names, with a comma after each.
constexpr llvm::StringLiteral kUnreadAttrsAttr = "__unread_attributes";

/// Which graph of a model: "" for the main one, and "3/then_branch/" for that
/// attribute of its node 3.
using GraphPath = std::string;

/// A tensor that the model names.
struct ModelTensor {
  std::string name;
  /// The type of its node, "input" or "initializer".
  std::string maker;
  /// Valid until a pass runs.
  mlir::Value value;
  bool isTypeGuessed;
  /// Nothing inside a function.
  std::optional<GraphPath> graph;
  /// Its node's name, if that has one, and which of its outputs it is.
  std::string node;
  size_t output = 0;
};

/// A file, or the bytes of one. The path then only names the model in messages,
/// and says where its external data is.
struct ModelSource {
  std::string path;
  std::optional<std::string_view> contents;
};

struct Model {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// In the order that they are made.
  std::vector<ModelTensor> tensors;
  /// The model's own name for each dim, by the identifier that stands for it.
  std::map<std::string, std::string> dimNames;
  /// The paths of its external data, whether or not import read it.
  std::set<std::string> externalFiles;
};

/// Fails with a diagnostic. An input that has a default is that constant,
/// unless it is among `keptInputs`.
mlir::FailureOr<Model> importModel(const ModelSource &source,
                                   mlir::MLIRContext *context,
                                   llvm::ArrayRef<std::string> keptInputs = {});

/// Erases the nodes that cannot run and that no result needs, with all that is
/// made of them. Other unused nodes stay, for their checks and for dumps.
void eraseUnusedUnrunnable(mlir::ModuleOp module);

/// Fails, with one diagnostic that lists them all, if any nodes have no kernel.
mlir::LogicalResult checkRunnable(mlir::ModuleOp module);

struct Annotation {
  std::string name;
  DType dtype;
  /// Each dim is a size, a name or an expression, or "" for unknown. Nothing
  /// for an unknown rank.
  std::optional<std::vector<std::variant<int64_t, std::string>>> dims;
};
using Annotations = std::map<GraphPath, std::vector<Annotation>>;

struct AnnotatedModel {
  std::function<void(llvm::raw_ostream &)> write;
  bool hasExternalData;
};

/// The model with `annotations` as its `value_info`.
Result<AnnotatedModel> annotateModel(const ModelSource &source,
                                     const Annotations &annotations);

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_MODEL_H
