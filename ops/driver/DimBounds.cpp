#include "opforge/ops/driver/DimBounds.h"

#include "opforge/ops/analysis/FunctionShapes.h"
#include "opforge/ops/ir/DimNames.h"
#include "opforge/ops/ir/Types.h"
#include "opforge/registry/support/Text.h"
#include "opforge/registry/symbolic/Intervals.h"

#include <mlir/Dialect/Tensor/IR/Tensor.h>

#include <set>

using namespace mlir;

namespace opforge::driver {
namespace {

void fixSizes(func::FuncOp function, BlockArgument argument,
              ArrayRef<NamedDim> names) {
  auto type = cast<TensorType>(argument.getType());
  if (npu::getLayoutAttr(type))
    return;
  Shape shape = npu::toShape(type);
  for (auto [axis, dim] : llvm::enumerate(names))
    if (dim.range.min == dim.range.max && !shape[axis].isConstant())
      shape[axis] = dim.range.min;
  argument.setType(npu::withShape(type, shape));
  if (argument.getType() == type)
    return;
  auto builder = OpBuilder::atBlockBegin(argument.getOwner());
  auto old = tensor::CastOp::create(builder, argument.getLoc(), type, argument);
  argument.replaceAllUsesExcept(old, old);
  function.setType(function.getFunctionType().clone(
      function.front().getArgumentTypes(), function.getResultTypes()));
}

Status narrowBounds(std::vector<std::vector<NamedDim>> &names,
                    const std::string &flag) {
  Result<NamedDim> given = parseNamedDim(flag);
  if (!given.ok())
    return makeError("--dim {}", given.error().message);
  if (!StringRef(flag).contains('='))
    return makeError(
        "--dim {:?} has no size, expected NAME=SIZE or NAME=LEAST..MOST", flag);
  std::set<std::string> known;
  for (std::vector<NamedDim> &dims : names) {
    for (NamedDim &dim : dims) {
      known.insert(dim.name);
      Interval both = dim.name == given->name
                          ? intersect(dim.range, given->range)
                          : dim.range;
      if (both.min > both.max)
        return makeError("--dim {} allows no size, expected one within {}",
                         flag, toString(dim));
      dim.range = both;
    }
  }
  known.erase("");
  if (known.contains(given->name))
    return {};
  return makeError("--dim names '{}', expected {}", given->name,
                   known.empty() ? "a function with a dim that is open"
                                 : listAlternatives(known));
}

} // namespace

Status applyDimBounds(func::FuncOp function, ArrayRef<std::string> flags) {
  if (flags.empty())
    return {};
  std::vector<std::vector<NamedDim>> names = npu::nameAllDims(function);
  for (const std::string &flag : flags)
    OPFORGE_TRY(narrowBounds(names, flag));
  for (auto [argument, dims] :
       llvm::zip_equal(function.getArguments(), names)) {
    if (dims.empty())
      continue;
    npu::writeDimNames(function, argument.getArgNumber(), dims);
    if (Result<std::vector<NamedDim>> written =
            npu::readDimNames(function, argument.getArgNumber());
        !written.ok())
      return makeError("--dim {}", written.error().message);
    fixSizes(function, argument, dims);
  }
  return {};
}

std::vector<std::vector<Interval>> readDimBounds(func::FuncOp function) {
  npu::Callees callees(function);
  npu::InferenceState state(callees);
  std::unique_ptr<npu::FunctionShapes> shapes =
      npu::FunctionShapes::inferArguments(function, state);
  std::vector<std::vector<Interval>> bounds;
  for (Value argument : function.getArguments()) {
    std::optional<TensorDesc> desc = shapes->find(argument);
    std::vector<Interval> &ranges = bounds.emplace_back();
    for (size_t axis = 0;
         desc && desc->shape.hasRank() && axis < desc->shape.rank(); ++axis)
      ranges.push_back(desc->shape[axis].range());
  }
  return bounds;
}

} // namespace opforge::driver
