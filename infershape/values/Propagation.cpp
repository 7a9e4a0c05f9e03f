#include "opforge/infershape/values/Propagation.h"

#include "opforge/infershape/values/DimArithmetic.h"
#include "opforge/infershape/values/Ratios.h"
#include "opforge/infershape/values/Values.h"
#include "opforge/registry/support/Integral.h"

#include <algorithm>

namespace opforge {
namespace {

/// The element of `input` that meets element `index` of a static `result`.
Ratio broadcastElement(const TensorDesc &input, const Shape &result,
                       int64_t index) {
  if (!input.shape.isStatic())
    return kUnknownRatio;
  int64_t offset = 0;
  int64_t stride = 1;
  for (size_t fromBack = 1; fromBack <= input.shape.rank(); ++fromBack) {
    int64_t size = input.shape[input.shape.rank() - fromBack].value();
    offset += index % size * stride;
    stride *= size;
    index /= result[result.rank() - fromBack].value();
  }
  return ratioAt(input, offset);
}

Ratio applyToIntegers(Primitive primitive, std::span<const Ratio> operands,
                      DType dtype) {
  Elements elements{0, 0, 0};
  Condition holds = true;
  for (size_t index = 0; index < operands.size(); ++index) {
    elements[index] = operands[index].numerator;
    holds = holds && operands[index].holds;
  }
  return {asElement(applyToDims(primitive, elements, dtype), dtype), 1, holds};
}

Ratio applyToFloats(Primitive primitive, std::span<const Ratio> operands,
                    DType dtype) {
  if (!isIntegral(dtype) && dtype != DType::F32 && dtype != DType::F64)
    return kUnknownRatio;
  Ratio result = applyToRatios(primitive, operands, dtype);
  // A float that is out of an integer's range does not wrap into it.
  if (isIntegral(dtype) && dtype != DType::I64) {
    Interval range = rangeOf(dtype);
    int64_t most = std::min(range.max, int64_t{1} << kMaxElementsLog2);
    result.holds = result.holds && result.numerator >= range.min &&
                   result.numerator <= most;
  }
  return result;
}

/// The program's value `result`, at element `index` of `shape`.
Ratio evaluateAt(const ElementProgram &program, size_t result,
                 std::span<const TensorDesc> inputs, const Shape &shape,
                 int64_t index) {
  std::vector<Ratio> values;
  values.reserve(result + 1);
  for (const ElementProgram::Step &step :
       std::span(program.steps).first(result + 1)) {
    if (const auto *input = step.as<ElementProgram::Input>()) {
      values.push_back(broadcastElement(inputs[input->index], shape, index));
    } else if (const auto *constant = step.as<ElementProgram::Constant>()) {
      values.push_back(toRatio(decodeScalar(constant->bits, step.dtype)));
    } else {
      std::vector<Ratio> operands;
      operands.reserve(step.operands.size());
      for (size_t operand : step.operands)
        operands.push_back(values[operand]);
      bool isExact = isIntegral(step.dtype) &&
                     isIntegral(program.steps[step.operands.back()].dtype);
      values.push_back((isExact ? applyToIntegers : applyToFloats)(
          *step.as<Primitive>(), operands, step.dtype));
    }
  }
  return values.back();
}

} // namespace

void propagateValues(const ElementProgram &program, size_t result,
                     std::span<const TensorDesc> inputs, TensorDesc &output) {
  auto isFollowed = [](const TensorDesc &input) {
    return input.values || input.ratios;
  };
  if (std::ranges::none_of(inputs, isFollowed))
    return;
  if (carriesRatios(output))
    output.ratios.emplace();
  else if (carriesValues(output))
    output.values.emplace();
  else
    return;
  for (int64_t index = 0; index < output.numStored(); ++index) {
    Ratio element = evaluateAt(program, result, inputs, output.shape, index);
    if (output.ratios) {
      output.ratios->push_back(element);
    } else {
      std::optional<std::vector<Dim>> exact = assumeExact({&element, 1});
      output.values->push_back(exact ? exact->front() : Dim::unknown());
    }
  }
}

} // namespace opforge
