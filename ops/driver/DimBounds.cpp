#include "opforge/ops/driver/DimBounds.h"

#include "opforge/ops/analysis/FunctionShapes.h"
#include "opforge/ops/ir/DimNames.h"
#include "opforge/ops/ir/Types.h"
#include "opforge/registry/support/Text.h"
#include "opforge/registry/symbolic/Intervals.h"

#include <mlir/Dialect/Tensor/IR/Tensor.h>

#include <map>

using namespace mlir;

namespace opforge::driver {
namespace {

/// The function's own type is left to the caller.
void fixSizes(BlockArgument argument, ArrayRef<NamedDim> names) {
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
}

using DimsByName = std::map<std::string, std::vector<NamedDim *>>;

Status narrowBounds(const DimsByName &dims, const std::string &flag) {
  Result<NamedDim> given = parseNamedDim(flag);
  if (!given.ok())
    return makeError("--dim {}", given.error().message);
  if (!StringRef(flag).contains('='))
    return makeError(
        "--dim {:?} has no size, expected NAME=SIZE or NAME=LEAST..MOST", flag);
  auto named = dims.find(given->name);
  if (named == dims.end())
    return makeError("--dim names '{}', expected {}", given->name,
                     dims.empty() ? "a function with a dim that is open"
                                  : listAlternatives(llvm::to_vector(
                                        llvm::make_first_range(dims))));
  for (NamedDim *dim : named->second) {
    Interval both = intersect(dim->range, given->range);
    if (both.min > both.max)
      return makeError("--dim {} allows no size, expected one within {}", flag,
                       toString(*dim));
    dim->range = both;
  }
  return {};
}

} // namespace

Status applyDimBounds(func::FuncOp function, ArrayRef<std::string> flags) {
  if (flags.empty())
    return {};
  std::vector<std::vector<NamedDim>> names = npu::nameAllDims(function);
  DimsByName byName;
  for (std::vector<NamedDim> &dims : names)
    for (NamedDim &dim : dims)
      if (!dim.name.empty())
        byName[dim.name].push_back(&dim);
  for (const std::string &flag : flags)
    OPFORGE_TRY(narrowBounds(byName, flag));
  npu::writeDimNames(function, names);
  for (auto [argument, dims] :
       llvm::zip_equal(function.getArguments(), names)) {
    if (dims.empty())
      continue;
    if (Result<std::vector<NamedDim>> written =
            npu::readDimNames(function, argument.getArgNumber());
        !written.ok())
      return makeError("--dim {}", written.error().message);
    fixSizes(argument, dims);
  }
  function.setType(function.getFunctionType().clone(
      function.front().getArgumentTypes(), function.getResultTypes()));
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
