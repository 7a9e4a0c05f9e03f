#include "opforge/registry/element/Builder.h"

#include "opforge/registry/support/Integral.h"

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace opforge {
namespace {

/// Far more than a formula that someone wrote has.
constexpr size_t kMaxProgramSteps = 1024;

/// Truth values add as "or", subtract as "differs" and multiply as "and".
Primitive forTruthValues(Primitive primitive) {
  switch (primitive) {
  case Primitive::Add:
  case Primitive::Maximum:
    return Primitive::Or;
  case Primitive::Mul:
  case Primitive::Minimum:
    return Primitive::And;
  case Primitive::Sub:
    return Primitive::NotEqual;
  default:
    return primitive;
  }
}

Result<uint64_t> encodeLiteral(const Scalar &number, DType dtype) {
  // Unlike a fill value, it may round to infinity.
  if (dtype == DType::F32)
    return std::bit_cast<uint32_t>(static_cast<float>(toDouble(number)));
  OPFORGE_ASSIGN(uint64_t bits, encodeScalar(number, dtype));
  if (isIntegral(dtype) &&
      toDouble(decodeScalar(bits, dtype)) != toDouble(number))
    return makeError("is {}, expected a value of {}", toString(number), dtype);
  return bits;
}

} // namespace

ElementBuilder::ElementBuilder(const OpContext &op, size_t numInputs) : op(op) {
  constexpr size_t kUsualSteps = 8;
  program.steps.reserve(kUsualSteps);
  inputs.reserve(numInputs);
  for (size_t index = 0; index < numInputs; ++index) {
    program.steps.push_back({ElementProgram::Input{index}, op.dtype(index)});
    inputs.push_back({*this, index, op.dtype(index)});
  }
}

ElementBuilder &ElementBuilder::of(std::span<const Element> operands) {
  for (const Element &operand : operands)
    if (operand.builder)
      return *operand.builder;
  throw std::logic_error("it computes with literals alone, expected an element "
                         "to give them a type, as in x.like(1)");
}

void ElementBuilder::fail(Error error) {
  if (status.ok())
    status = std::move(error);
}

size_t ElementBuilder::add(ElementProgram::Step step) {
  size_t value = std::ranges::find(program.steps, step) - program.steps.begin();
  if (value == kMaxProgramSteps) {
    fail(makeError("its formula has over {0} steps, expected at most {0}",
                   kMaxProgramSteps));
    return 0;
  }
  if (value == program.steps.size())
    program.steps.push_back(std::move(step));
  return value;
}

size_t ElementBuilder::addCast(size_t value, DType dtype) {
  DType from = program.steps[value].dtype;
  if (from == dtype)
    return value;
  bool isSmallFloat =
      kindOf(from) == DTypeKind::Float && storageBits(from) < 32;
  if (isSmallFloat && dtype != DType::F32)
    value = add({Primitive::Cast, DType::F32, {value}});
  return add({Primitive::Cast, dtype, {value}});
}

Element ElementBuilder::constant(const Scalar &number, DType dtype) {
  DType held = accumulatorOf(dtype);
  Result<uint64_t> bits = encodeLiteral(number, held);
  if (!bits.ok())
    fail(makeError("its formula has a literal that {}", bits.error().message));
  return {*this, add({ElementProgram::Constant{bits.ok() ? *bits : 0}, held}),
          dtype};
}

Element ElementBuilder::widen(Element x) {
  return {*this, addCast(x.value, accumulatorOf(x.type)), x.type};
}

Element ElementBuilder::convert(Element x, DType dtype) {
  for (DType side : {x.type, dtype})
    if (!infoOf(Primitive::Cast).dtypes.contains(side))
      fail(makeError("its formula casts with {}, expected {}", side,
                     infoOf(Primitive::Cast).dtypes));
  return {*this, addCast(x.value, dtype), dtype};
}

std::string ElementBuilder::faultOf(Primitive primitive,
                                    std::span<const size_t> operands) const {
  using enum Primitive;
  const ElementProgram::Step &last = program.steps[operands.back()];
  if (!isIntegral(last.dtype))
    return "";
  const auto *known = last.as<ElementProgram::Constant>();
  double number = known ? toDouble(decodeScalar(known->bits, last.dtype)) : 0;
  if (primitive == Pow && (!known || number < 0))
    return "raises 0 to a negative power, expected no integer division by zero";
  bool divides = primitive == Div || primitive == FloorDiv ||
                 primitive == FloorMod || primitive == Mod;
  if (!divides || number != 0)
    return "";
  const auto *input = last.as<ElementProgram::Input>();
  return fmt::format(
      "{} has an element that is 0, expected no integer division by zero",
      input ? fmt::format("'{}'", op.inputName(input->index)) : "a divisor");
}

Element ElementBuilder::apply(Primitive primitive,
                              std::span<const Element> operands) {
  std::vector<size_t> values;
  values.reserve(operands.size());
  if (primitive == Primitive::Select) {
    Element condition = operands.front();
    if (!condition.builder || condition.type != DType::I1)
      fail(makeError("its formula selects by a number, expected an i1"));
    values.push_back(condition.value);
    operands = operands.subspan(1);
  }
  of(operands);
  DType type = std::ranges::find_if(operands, &Element::builder)->type;
  // A choice between stored values keeps their bits.
  bool keepsBits = primitive == Primitive::Select &&
                   std::ranges::all_of(operands, [&](const Element &operand) {
                     return operand.builder && heldType(operand) == type;
                   });
  DType held = keepsBits ? type : accumulatorOf(type);
  for (const Element &operand : operands) {
    if (operand.builder && operand.type != type)
      fail(makeError("has element types {} and {}, expected the same type",
                     type, operand.type));
    values.push_back(operand.builder ? addCast(operand.value, held)
                                     : constant(operand.literal, type).value);
  }

  const PrimitiveInfo &info =
      infoOf(type == DType::I1 ? forTruthValues(primitive) : primitive);
  if (!info.dtypes.contains(held))
    fail(makeError("its formula applies {} to {}, expected {}", info.name, type,
                   info.dtypes));
  if (info.result == PrimitiveInfo::ResultType::Bool)
    type = held = DType::I1;
  std::string fault = faultOf(info.primitive, values);
  return {*this,
          add({info.primitive, held, std::move(values), std::move(fault)}),
          type};
}

Element ElementBuilder::reduce(Reduction reduction, Element x) {
  return {*this, add({reduction, accumulatorOf(x.type), {widen(x).value}}),
          x.type};
}

void ElementBuilder::mark(Routine routine, const std::vector<Element> &operands,
                          const std::vector<Element> &results) {
  ElementProgram::RoutineUse &use = program.routines.emplace_back(routine);
  for (const Element &operand : operands)
    use.operands.push_back(operand.value);
  for (const Element &result : results)
    use.results.push_back(result.value);
}

Result<ElementProgram>
ElementBuilder::finish(std::span<const Element> results) {
  for (const Element &result : results) {
    if (result.builder != this)
      return makeError("its formula gives a literal, expected an element, as "
                       "from x.like(1)");
    program.results.push_back(addCast(result.value, result.type));
  }
  OPFORGE_TRY(status);
  return std::move(program);
}

Element asRoutine(Routine routine, std::vector<Element> operands,
                  Element result) {
  ElementBuilder &builder = ElementBuilder::of(operands);
  for (Element &operand : operands)
    operand = builder.widen(operand);
  builder.mark(routine, operands, {result});
  return result;
}

} // namespace opforge
