#include "opforge/ops/import/onnx/Node.h"

#include "opforge/ops/import/onnx/TypeCodes.h"
#include "opforge/registry/Axes.h"
#include "opforge/registry/support/Text.h"

#include <llvm/Support/SaveAndRestore.h>

namespace opforge::npu::importer {

Node::Node(Builder builder, NodeParts parts, Repeater repeater)
    : Builder(std::move(builder)), parts(std::move(parts)),
      repeater(std::move(repeater)), outputs(numOutputs()) {
  while (!this->parts.inputs.empty() && !this->parts.inputs.back().value)
    this->parts.inputs.pop_back();
  llvm::append_range(unread, llvm::make_first_range(this->parts.attributes));
}

const Tensor &Node::input(size_t index) {
  static const Tensor kMissing;
  if (hasInput(index))
    return parts.inputs[index];
  fail(makeError("has no input {}, expected at least {}", index,
                 countOf(index + 1, "input")));
  return kMissing;
}

void Node::setOutput(size_t index, Tensor tensor) {
  if (wantsOutput(index))
    outputs[index] = std::move(tensor);
}

Status Node::give(Tensor tensor) {
  setOutput(0, std::move(tensor));
  return getStatus();
}

Status Node::give(std::vector<Tensor> tensors) {
  for (auto [index, tensor] : llvm::enumerate(tensors))
    setOutput(index, std::move(tensor));
  return getStatus();
}

const NodeAttr *Node::find(std::string_view name, bool isOptional) {
  llvm::erase(unread, name);
  if (auto found = parts.attributes.find(name); found != parts.attributes.end())
    return &found->second;
  if (!isOptional)
    fail(makeError("has no attribute '{}', expected one in opset {}", name,
                   opset()));
  return nullptr;
}

void Node::refuseKind(std::string_view name, const NodeAttr &found,
                      std::string_view expected) {
  // In the order of NodeAttr.
  constexpr std::array kKinds{"of a kind that is not supported",
                              "an integer",
                              "a float",
                              "a string",
                              "a list of integers",
                              "a list of floats",
                              "a list of strings",
                              "a tensor"};
  isUnsupported = isUnsupported || (getStatus().ok() && found.index() == 0);
  fail(makeError("the attribute '{}' is {}, expected {}", name,
                 kKinds[found.index()], expected));
}

Tensor Node::getTensor(std::string_view name) {
  return constant(
      get<mlir::ElementsAttr>(name, std::nullopt, "a dense tensor of numbers"));
}

DType Node::getDType(std::string_view name, std::optional<DType> absent) {
  int64_t code = getInt(name, absent ? std::optional(0) : std::nullopt);
  std::optional<DType> dtype = code == 0 ? absent : fromTypeCode(code);
  if (!dtype) {
    cannotRun("'{}' is {}, which is not supported", name,
              describeTypeCode(code));
    isTypeForeign = true;
  }
  return dtype.value_or(DType::F32);
}

DType Node::getDTypeOf(size_t index) {
  if (input(index).isTypeGuessed) {
    cannotRun("the type of input {} is not known, or not supported", index);
    isTypeForeign = true;
  }
  return input(index).dtype();
}

void Node::ignore(std::initializer_list<std::string_view> names) {
  for (std::string_view name : names)
    llvm::erase(unread, name);
}

Result<size_t> Node::rankOf(const Tensor &x) {
  if (!x.shape().hasRank())
    return unsupported("the rank of an input is unknown");
  return x.shape().rank();
}

Result<int64_t> Node::axisOf(const Tensor &x, int64_t axis) {
  OPFORGE_ASSIGN(size_t rank, rankOf(x));
  OPFORGE_ASSIGN(size_t fromFront, normalizeAxis(axis, rank));
  return static_cast<int64_t>(fromFront);
}

std::vector<Tensor>
Node::delegate(const std::function<Status(Node &)> &converter, std::string type,
               std::vector<Tensor> inputs, size_t count) {
  while (!inputs.empty() && !inputs.back().value)
    inputs.pop_back();
  Strings names(count, type);
  std::vector<Tensor> results(count);
  auto trade = [&] {
    parts.type.swap(type);
    parts.inputs.swap(inputs);
    parts.outputs.swap(names);
    outputs.swap(results);
  };
  trade();
  Status status = getStatus().ok() ? converter(*this) : Status();
  trade();
  if (!status.ok())
    fail(status.error());
  return results;
}

Result<std::vector<Tensor>> Node::repeat(const Tensor &trips,
                                         llvm::ArrayRef<Tensor> carried,
                                         LoopStep step) {
  Tensor count = reshape(trips, ints({}));
  OPFORGE_TRY(getStatus());
  llvm::SaveAndRestore inside(mayNotRun, true);
  if (std::optional<std::vector<Tensor>> results =
          repeater(count, carried, step))
    return *std::move(results);
  // It went with the body.
  forgetFailedOp();
  fail(makeError("its loop is invalid"));
  return getStatus().error();
}

Status Node::finish(const Status &returned) {
  // What stuck came first, and may be the cause of what was returned.
  if (!returned.ok())
    fail(returned.error());
  if (!unread.empty())
    unsupported("the attribute '{}' is not supported", unread.front());
  for (size_t index = 0; index < numOutputs(); ++index)
    if (wantsOutput(index) && !outputs[index].value)
      unsupported("output {} is not supported", index);
  return getStatus();
}

} // namespace opforge::npu::importer
