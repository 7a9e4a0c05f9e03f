#include "opforge/registry/element/Program.h"

#include "opforge/registry/element/Builder.h"
#include "opforge/registry/support/Guarded.h"
#include "opforge/registry/support/Text.h"

#include <algorithm>

namespace opforge {

std::span<const PrimitiveInfo> allPrimitives() {
  constexpr DTypeSet kBool{DType::I1};
  constexpr DTypeSet kFloats{DType::F32, DType::F64};
  constexpr DTypeSet kNumbers =
      DTypeSet::arithmetic() - kBool - DTypeSet{DType::F16, DType::BF16};
  constexpr DTypeSet kReals = kNumbers - DTypeSet{DType::ComplexF32};
  constexpr DTypeSet kIntegers = kReals - kFloats;
  constexpr DTypeSet kUnsigned{DType::UI8, DType::UI16, DType::UI32,
                               DType::UI64};
  constexpr DTypeSet kWholeBytes = DTypeSet::all() - DTypeSet::fourBit();
  static constexpr auto kTable = std::to_array<PrimitiveInfo>({
#define OPFORGE_PRIMITIVE(Name, operands, dtypes, Result)                      \
  {Primitive::Name, #Name, operands, dtypes, PrimitiveInfo::ResultType::Result},
#include "opforge/registry/element/Primitives.def"
  });
  return kTable;
}

bool ElementProgram::mayFail() const {
  return std::ranges::any_of(
      steps, [](const Step &step) { return !step.fault.empty(); });
}

size_t ElementProgram::countReductions() const {
  return std::ranges::count_if(steps, &Step::as<Reduction>);
}

std::vector<bool> ElementProgram::findPerRow() const {
  std::vector<bool> isPerRow;
  isPerRow.reserve(steps.size());
  for (const Step &step : steps) {
    auto isRowValue = [&](size_t value) -> bool { return isPerRow[value]; };
    auto isUniform = [&](size_t value) {
      return isPerRow[value] || steps[value].as<Constant>();
    };
    isPerRow.push_back(step.as<Reduction>() ||
                       (std::ranges::any_of(step.operands, isRowValue) &&
                        std::ranges::all_of(step.operands, isUniform)));
  }
  return isPerRow;
}

size_t ElementProgram::beforeWidening(size_t value) const {
  const Step &step = steps[value];
  bool widens =
      step.is(Primitive::Cast) && isHalf(steps[step.operands[0]].dtype);
  return widens ? step.operands[0] : value;
}

std::optional<ElementProgram::Step>
ElementProgram::asHalfStep(size_t value) const {
  const Step &rounding = steps[value];
  if (!rounding.is(Primitive::Cast) || !isHalf(rounding.dtype))
    return std::nullopt;
  Step step = steps[rounding.operands[0]];
  if (step.dtype != DType::F32 || step.operands.empty() ||
      step.is(Primitive::Cast))
    return std::nullopt;
  step.dtype = rounding.dtype;
  for (size_t &operand : step.operands) {
    operand = beforeWidening(operand);
    if (steps[operand].dtype != step.dtype)
      return std::nullopt;
  }
  return step;
}

Result<ElementProgram> buildProgram(const OpContext &op) {
  const Formula &formula = op.getDef().getFormula();
  if (formula.numInputs() != op.getInputs().size())
    return makeError("has {}, expected {} (those of its formula)",
                     countOf(op.getInputs().size(), "input"),
                     formula.numInputs());
  return guarded("formula", [&] {
    ElementBuilder builder(op, formula.numInputs());
    return builder.finish(formula(builder.getInputs(), op));
  });
}

bool isMapReduce(const OpDef &def) {
  return def.getFormula() || def.getMapReduceRule();
}

Result<MapReduce> describeMapReduce(const OpContext &op, const Shape &output) {
  if (const MapReduceRule &rule = op.getDef().getMapReduceRule())
    return rule(op);
  OPFORGE_ASSIGN(ElementProgram program, buildProgram(op));
  MapReduce form{std::move(program), output};
  for (const TensorDesc &input : op.getInputs())
    form.inputs.push_back(input.shape);
  return form;
}

} // namespace opforge
