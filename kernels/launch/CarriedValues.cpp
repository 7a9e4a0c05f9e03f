#include "opforge/kernels/launch/CarriedValues.h"

#include "opforge/kernels/launch/PreparedOp.h"
#include "opforge/kernels/runtime/Buffer.h"
#include "opforge/tiling/maps/MovedValues.h"

#include <algorithm>

namespace opforge {
namespace {

/// Room for the longest tensor that carries its elements.
using ValueBytes = std::array<std::byte, kMaxTrackedValues * sizeof(uint64_t)>;

bool isSmall(const TensorDesc &tensor) {
  return !tensor.blocking && tensor.dtype != DType::ComplexF32 &&
         tensor.shape.isStatic() &&
         (tensor.shape.numElements() <= kMaxTrackedValues).isProven();
}

bool isConstant(const TensorDesc &tensor) {
  return (tensor.floatValues ||
          (tensor.values &&
           std::ranges::all_of(*tensor.values, &Dim::isConstant))) &&
         isSmall(tensor);
}

Status encode(const TensorDesc &tensor, ValueBytes &bytes) {
  for (int64_t index = 0; index < tensor.numStored(); ++index) {
    OPFORGE_ASSIGN(uint64_t bits,
                   encodeScalar(tensor.values
                                    ? Scalar((*tensor.values)[index].value())
                                    : Scalar((*tensor.floatValues)[index]),
                                tensor.dtype));
    storeElement(bytes.data(), index, tensor.dtype, bits);
  }
  return {};
}

Status evaluate(const OpContext &op, std::span<TensorDesc> outputs) {
  std::vector<ValueBytes> memory(op.getInputs().size() + outputs.size());
  std::vector<std::byte *> data;
  data.reserve(memory.size());
  for (ValueBytes &bytes : memory)
    data.push_back(bytes.data());
  for (size_t index = 0; op.hasInput(index); ++index)
    OPFORGE_TRY(encode(op.input(index), memory[index]));
  OPFORGE_ASSIGN(PreparedOp prepared, PreparedOp::prepare(op, Target::host()));
  if (std::ranges::any_of(prepared.getOutputs(), [](const TensorDesc &output) {
        return output.dataDependent || !isSmall(output);
      }))
    return {};
  OPFORGE_ASSIGN(Buffer workspace,
                 Buffer::allocate(prepared.getPlan().workspaceBytes));
  std::span results = std::span(data).last(outputs.size());
  OPFORGE_TRY(prepared.run({std::span(data).first(op.getInputs().size()),
                            results, workspace.data()}));
  for (size_t index = 0; index < outputs.size(); ++index)
    readValues(outputs[index], results[index]);
  return {};
}

} // namespace

void carryValues(const OpContext &op, std::span<TensorDesc> outputs) {
  moveValues(op, outputs);
  // An op that fails here fails again when it runs, which is the time to say
  // so.
  if (!op.getInputs().empty() &&
      std::ranges::all_of(op.getInputs(), isConstant) &&
      std::ranges::all_of(outputs, isSmall) &&
      !std::ranges::all_of(outputs, isConstant))
    std::ignore = evaluate(op, outputs);
}

} // namespace opforge
