// One ONNX node, as its converter sees it.

#ifndef OPFORGE_OPS_IMPORT_ONNX_NODE_H
#define OPFORGE_OPS_IMPORT_ONNX_NODE_H

#include "opforge/ops/import/onnx/Builder.h"

#include <functional>

namespace opforge::npu::importer {

using Strings = std::vector<std::string>;

/// Nothing stands for a kind that no converter reads, such as a graph or a
/// tensor of strings.
using NodeAttr = std::variant<std::monostate, int64_t, double, std::string,
                              Ints, Floats, Strings, mlir::ElementsAttr>;
using NodeAttrs = std::map<std::string, NodeAttr, std::less<>>;

/// The body of a loop. It is given the iteration's number and what is carried,
/// and gives what is carried on, and then any tensors to stack.
using LoopStep = llvm::function_ref<std::vector<Tensor>(
    const Tensor &iteration, llvm::ArrayRef<Tensor> carried)>;
/// Builds a loop, or gives nothing if its body gave null.
using Repeater = std::function<std::optional<std::vector<Tensor>>(
    const Tensor &trips, llvm::ArrayRef<Tensor> carried, LoopStep step)>;

struct NodeParts {
  std::string type;
  /// The version of ONNX's own domain.
  int64_t opset = 0;
  std::vector<Tensor> inputs;
  /// Empty for an output that the model leaves out.
  Strings outputs;
  NodeAttrs attributes;
  /// An i64 scalar for each loop around the node, which counts its iterations.
  std::vector<Tensor> iterations;
};

/// A missing input or a malformed attribute is an error that sticks, as the
/// builder's do.
class Node : public Builder {
public:
  Node(Builder builder, NodeParts parts, Repeater repeater = {});

  const std::string &type() const { return parts.type; }
  int64_t opset() const { return parts.opset; }

  llvm::ArrayRef<Tensor> iterations() const { return parts.iterations; }

  bool hasInput(size_t index) const {
    return index < parts.inputs.size() && parts.inputs[index].value;
  }
  const Tensor &input(size_t index);
  /// Without the trailing ones that are left out.
  llvm::ArrayRef<Tensor> inputs() const { return parts.inputs; }

  size_t numOutputs() const { return parts.outputs.size(); }
  bool wantsOutput(size_t index) const {
    return index < numOutputs() && !parts.outputs[index].empty();
  }
  /// Does nothing if that output is not wanted. One that is wanted and never
  /// set makes the node unsupported.
  void setOutput(size_t index, Tensor tensor);
  /// Sets the first output, so that a converter can end in `return
  /// node.give(y)`.
  Status give(Tensor tensor);
  Status give(std::vector<Tensor> tensors);
  const std::vector<Tensor> &getOutputs() const { return outputs; }

  // An attribute that its converter never reads makes the node unsupported. One
  // without a default is required.
  bool hasAttr(std::string_view name) const {
    return parts.attributes.contains(name);
  }
  int64_t getInt(std::string_view name, std::optional<int64_t> absent = {}) {
    return get(name, absent, "an integer");
  }
  bool getBool(std::string_view name, bool absent = false) {
    return getInt(name, absent) != 0;
  }
  double getFloat(std::string_view name, std::optional<double> absent = {}) {
    return get(name, absent, "a float");
  }
  std::string getString(std::string_view name,
                        std::optional<std::string> absent = {}) {
    return get(name, std::move(absent), "a string");
  }
  Ints getInts(std::string_view name, std::optional<Ints> absent = {}) {
    return get(name, std::move(absent), "a list of integers");
  }
  Floats getFloats(std::string_view name, std::optional<Floats> absent = {}) {
    return get(name, std::move(absent), "a list of floats");
  }
  Strings getStrings(std::string_view name) {
    return get<Strings>(name, Strings(), "a list of strings");
  }
  /// A constant.
  Tensor getTensor(std::string_view name);
  /// For an attribute that holds one of ONNX's type codes, of which 0 means
  /// absent.
  DType getDType(std::string_view name, std::optional<DType> absent = {});
  /// For attributes that cannot change a result.
  void ignore(std::initializer_list<std::string_view> names);
  const NodeAttrs &getAttributes() const { return parts.attributes; }

  /// Unsupported if the rank is unknown.
  Result<size_t> rankOf(const Tensor &x);
  /// `axis` of `x`, counted from the front.
  Result<int64_t> axisOf(const Tensor &x, int64_t axis);

  /// For a node that is valid, and that we cannot convert: "mode 'x' is not
  /// supported". It is then imported as an unknown operator, where any other
  /// error ends the import.
  template <typename... Args>
  Error unsupported(fmt::format_string<Args...> format, Args &&...args) {
    Error error = makeError(format, std::forward<Args>(args)...);
    isUnsupported = isUnsupported || getStatus().ok();
    fail(error);
    return error;
  }
  bool wasUnsupported() const { return isUnsupported; }

  /// For a node whose shapes we know, and whose values we cannot compute. The
  /// converter goes on, and gives any tensors of the right types and shapes.
  template <typename... Args>
  void cannotRun(fmt::format_string<Args...> format, Args &&...args) {
    if (reasonNotToRun.empty())
      reasonNotToRun = fmt::format(format, std::forward<Args>(args)...);
  }
  /// Empty if the node runs.
  const std::string &getReasonNotToRun() const { return reasonNotToRun; }
  /// The type of an input, for outputs that take it without reading the input.
  DType getDTypeOf(size_t index);
  /// Whether that or `getDType` met a type that we lack, which the outputs then
  /// have.
  bool hasForeignType() const { return isTypeForeign; }

  /// The `count` outputs that `converter` gives if this node has another type
  /// and other inputs.
  std::vector<Tensor> delegate(const std::function<Status(Node &)> &converter,
                               std::string type, std::vector<Tensor> inputs,
                               size_t count = 1);

  /// A loop of `trips` iterations, which is one i64. It gives what was carried,
  /// and then the stacks.
  Result<std::vector<Tensor>>
  repeat(const Tensor &trips, llvm::ArrayRef<Tensor> carried, LoopStep step);

  /// The outcome of a converter that returned `returned`.
  Status finish(const Status &returned);

private:
  template <typename T>
  T get(std::string_view name, std::optional<T> absent, std::string_view kind) {
    const NodeAttr *attr = find(name, absent.has_value());
    if (attr && std::holds_alternative<T>(*attr))
      return std::get<T>(*attr);
    if (attr)
      refuseKind(name, *attr, kind);
    return std::move(absent).value_or(T());
  }
  const NodeAttr *find(std::string_view name, bool isOptional);
  void refuseKind(std::string_view name, const NodeAttr &found,
                  std::string_view expected);

  NodeParts parts;
  Repeater repeater;
  std::vector<Tensor> outputs;
  llvm::SmallVector<std::string_view> unread;
  bool isUnsupported = false;
  std::string reasonNotToRun;
  bool isTypeForeign = false;
};

using Converter = std::function<Status(Node &)>;
/// By ONNX's name for the operator, which is `domain.Name` outside its own
/// domain.
using Converters = llvm::StringMap<Converter>;

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_NODE_H
