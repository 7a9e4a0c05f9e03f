#include "opforge/kernels/elementwise/HostCalls.h"

#include "opforge/tiling/ops/math/Reduce.h"

#include <bit>

namespace opforge {
namespace {

/// Works backwards from the results, so that a step which a loop has covered is
/// not run unless something else needs it.
class CallSelector {
public:
  explicit CallSelector(const ElementProgram &program)
      : program(program), steps(program.steps), isMade(steps.size()) {
    for (const ElementProgram::Step &step : steps)
      selected.types.push_back(step.dtype);
  }

  HostCalls select() {
    for (size_t result : program.results)
      make(result);
    return std::move(selected);
  }

private:
  void make(size_t value) {
    if (value >= steps.size() || isMade[value] || steps[value].operands.empty())
      return;
    std::optional<HostCall> call = matchRoutine(value);
    if (!call)
      call = matchDoubleProduct(value);
    if (std::optional<ElementProgram::Step> half = program.asHalfStep(value);
        half && !call)
      call = matchStep(*half, value);
    if (!call)
      call = matchStep(steps[value], value);
    add(std::move(call).value());
  }

  void add(HostCall call) {
    for (size_t operand : call.operands)
      make(operand);
    for (size_t result : call.results)
      if (result < steps.size())
        isMade[result] = true;
    selected.calls.push_back(std::move(call));
  }

  std::optional<HostCall> matchRoutine(size_t value) const {
    for (const auto &[routine, operands, results] : program.routines) {
      if (!std::ranges::count(results, value))
        continue;
      DType dtype = steps[operands.front()].dtype;
      if (routine == Routine::Softmax || routine == Routine::LogSoftmax)
        return HostCall{SoftmaxCall{selectSoftmaxLoop(dtype),
                                    routine == Routine::LogSoftmax},
                        operands, results};
      if (routine == Routine::Standardize) {
        auto epsilon = std::bit_cast<double>(
            steps[operands.back()].as<ElementProgram::Constant>()->bits);
        return HostCall{StandardizeCall{selectNormLoops(dtype), epsilon},
                        {operands.begin(), operands.end() - 1},
                        results};
      }
      if (StripLoop loop = findStripLoop(routine, dtype))
        return HostCall{loop, operands, results};
    }
    return std::nullopt;
  }

  /// `x * a * b`, which ends an RMSNorm, with any conversions of `x`'s type.
  std::optional<HostCall> matchDoubleProduct(size_t value) const {
    DType dtype = steps[value].dtype;
    bool rounds = isHalf(dtype) && steps[value].is(Primitive::Cast);
    const ElementProgram::Step &outer =
        steps[rounds ? steps[value].operands[0] : value];
    if (!outer.is(Primitive::Mul) || outer.dtype != accumulatorOf(dtype) ||
        !steps[outer.operands[0]].is(Primitive::Mul))
      return std::nullopt;
    const ElementProgram::Step &inner = steps[outer.operands[0]];
    size_t x =
        rounds ? program.beforeWidening(inner.operands[0]) : inner.operands[0];
    StripLoop loop = findDoubleProductLoop(dtype);
    if (!loop || steps[x].dtype != dtype)
      return std::nullopt;
    return HostCall{loop, {x, inner.operands[1], outer.operands[1]}, {value}};
  }

  std::optional<HostCall> matchStep(const ElementProgram::Step &step,
                                    size_t value) {
    if (step.as<Reduction>())
      return selectFold(step, value);
    if (step.is(Primitive::Cast))
      return selectCast(step.operands[0], value);
    StripLoop loop =
        findStripLoop(*step.as<Primitive>(), steps[step.operands.back()].dtype);
    return loop ? std::optional(HostCall{loop, step.operands, {value}})
                : std::nullopt;
  }

  HostCall selectFold(const ElementProgram::Step &step, size_t value) const {
    Reduction reduction = *step.as<Reduction>();
    FoldCall fold{selectFoldLoops(reduction, step.dtype),
                  accumulatorBytes(reduction, step.dtype)};
    size_t x = step.operands[0];
    const ElementProgram::Step &term = steps[x];
    bool sumsFloats =
        kindOf(step.dtype) == DTypeKind::Float &&
        (reduction == Reduction::Sum || reduction == Reduction::Mean);
    if (sumsFloats && term.is(Primitive::Mul) &&
        term.operands[0] == term.operands[1]) {
      x = program.beforeWidening(term.operands[0]);
      fold.loops.rows = selectRowsOfSquaresLoop(steps[x].dtype);
    }
    return {fold, {x}, {value}};
  }

  HostCall selectCast(size_t operand, size_t value) {
    DType from = steps[operand].dtype;
    DType to = steps[value].dtype;
    if (StripLoop widen = findWideningLoop(from))
      return {widen, {operand}, {value}};
    StripLoop narrow = findNarrowingLoop(to);
    if (!narrow || from == DType::F32)
      return {narrow ? narrow : findCastLoop(from, to), {operand}, {value}};
    size_t rounded = selected.types.size();
    selected.types.push_back(DType::F32);
    add({findOddRoundingLoop(from), {operand}, {rounded}});
    return {narrow, {rounded}, {value}};
  }

  const ElementProgram &program;
  const std::vector<ElementProgram::Step> &steps;
  std::vector<bool> isMade;
  HostCalls selected;
};

} // namespace

HostCalls HostCalls::select(const ElementProgram &program) {
  return CallSelector(program).select();
}

} // namespace opforge
