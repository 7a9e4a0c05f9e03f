#include "opforge/infershape/common/DataDependent.h"

namespace opforge {

static Status widenToBound(TensorDesc &output, DataDependentDim dim) {
  if (output.blocking || storageBits(output.dtype) < 8)
    return makeError("as {} with a data-dependent dim, expected a plain tensor "
                     "of whole bytes",
                     output);
  if (!output.shape.hasRank() || dim.axis >= output.shape.rank())
    return makeError("as {}, expected it to have the data-dependent axis {}",
                     output, dim.axis);
  if (!dim.most.isConstant())
    return makeError(
        "the bound {}, expected a number once the inputs' sizes are known",
        dim.most);
  output.shape[dim.axis] = dim.most;
  Status status = checkLimits(output);
  return status.ok()
             ? status
             : makeError("a bound at which it {}", status.error().message);
}

Result<std::vector<TensorDesc>> atBounds(const OpDef &def,
                                         std::span<const TensorDesc> outputs) {
  std::vector<TensorDesc> bounded(outputs.begin(), outputs.end());
  for (size_t index = 0; index < bounded.size(); ++index) {
    TensorDesc &output = bounded[index];
    Status status = output.dataDependent
                        ? widenToBound(output, *output.dataDependent)
                        : Status();
    if (status.ok() && !output.storageShape().isStatic())
      return makeError("result '{}' is {}, expected every size to follow from "
                       "the inputs and the attributes",
                       def.outputAt(index), output);
    if (!status.ok())
      return makeError("has a shape rule that gave '{}' {}",
                       def.outputAt(index), status.error().message);
  }
  return bounded;
}

void settle(TensorDesc &output, Dim size) {
  if (output.dataDependent)
    output.shape[output.dataDependent->axis] = size;
  output.dataDependent.reset();
}

bool dependsOnData(std::span<const TensorDesc> outputs) {
  return std::ranges::any_of(outputs, [](const TensorDesc &output) {
    return output.dataDependent.has_value();
  });
}

} // namespace opforge
