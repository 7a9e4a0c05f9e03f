#include "opforge/kernels/elementwise/HostCalls.h"

#include "opforge/tiling/ops/math/Reduce.h"

#include <bit>

namespace opforge {
namespace {

bool isTranscendental(Routine routine) {
  using enum Routine;
  return routine == Sigmoid || routine == Gelu || routine == GeluTanh ||
         routine == Mish;
}

bool isTranscendental(Primitive primitive) {
  using enum Primitive;
  return std::ranges::count(std::array{Exp, Log, Pow, Sin, Cos, Tanh, Erf},
                            primitive) > 0;
}

/// Works backwards from the results, so that a step which a loop has covered is
/// not run unless something else needs it.
class CallSelector {
public:
  explicit CallSelector(const ElementProgram &program)
      : program(program), steps(program.steps), isMade(steps.size()),
        uses(steps.size()) {
    for (const ElementProgram::Step &step : steps) {
      selected.types.push_back(step.dtype);
      for (size_t operand : step.operands)
        ++uses[operand];
    }
    for (size_t result : program.results)
      ++uses[result];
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
      call = matchCompound(value);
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
                        operands, results, /*isSlow=*/true};
      if (routine == Routine::Standardize) {
        auto epsilon = std::bit_cast<double>(
            steps[operands.back()].as<ElementProgram::Constant>()->bits);
        return HostCall{StandardizeCall{selectNormLoops(dtype), epsilon},
                        {operands.begin(), operands.end() - 1},
                        results};
      }
      if (StripLoop loop = findStripLoop(routine, dtype))
        return HostCall{loop, operands, results, isTranscendental(routine)};
    }
    return std::nullopt;
  }

  /// A step's operands, if it is this primitive and only one step needs it.
  const std::vector<size_t> *innerOf(size_t value, Primitive primitive) const {
    auto isRoutine = [&](const ElementProgram::RoutineUse &use) {
      return use.results.front() == value;
    };
    return steps[value].is(primitive) && uses[value] == 1 &&
                   std::ranges::none_of(program.routines, isRoutine)
               ? &steps[value].operands
               : nullptr;
  }

  static std::optional<HostCall> callOf(Compound compound, DType dtype,
                                        std::vector<size_t> operands,
                                        size_t value) {
    StripLoop loop = findStripLoop(compound, dtype);
    return loop
               ? std::optional(HostCall{loop,
                                        std::move(operands),
                                        {value},
                                        /*isSlow=*/compound == Compound::Silu ||
                                            compound == Compound::SiluProduct})
               : std::nullopt;
  }

  std::optional<HostCall> matchCompound(size_t value) const {
    for (auto match :
         {&CallSelector::matchSilu, &CallSelector::matchDoubleProduct,
          &CallSelector::matchProductSum, &CallSelector::matchQuantize,
          &CallSelector::matchDequantize})
      if (std::optional<HostCall> call = (this->*match)(value))
        return call;
    return std::nullopt;
  }

  /// The `x` of `x * sigmoid(x)`, if these are its factors.
  std::optional<size_t>
  findSiluOperand(const std::vector<size_t> &factors) const {
    for (const auto &[routine, operands, results] : program.routines)
      if (routine == Routine::Sigmoid && uses[results.front()] == 1 &&
          std::ranges::is_permutation(
              factors, std::array{operands.front(), results.front()}))
        return operands.front();
    return std::nullopt;
  }

  std::optional<HostCall> matchSilu(size_t value) const {
    const ElementProgram::Step &product = steps[value];
    if (!product.is(Primitive::Mul))
      return std::nullopt;
    if (std::optional<size_t> x = findSiluOperand(product.operands))
      return callOf(Compound::Silu, product.dtype, {*x}, value);
    for (size_t side : {0, 1})
      if (const auto *inner = innerOf(product.operands[side], Primitive::Mul))
        if (std::optional<size_t> x = findSiluOperand(*inner))
          return callOf(Compound::SiluProduct, product.dtype,
                        {*x, product.operands[1 - side]}, value);
    return std::nullopt;
  }

  /// It ends an RMSNorm, with any conversions of `x`'s type.
  std::optional<HostCall> matchDoubleProduct(size_t value) const {
    DType dtype = steps[value].dtype;
    bool rounds = isHalf(dtype) && steps[value].is(Primitive::Cast);
    const ElementProgram::Step &outer =
        steps[rounds ? steps[value].operands[0] : value];
    if (!outer.is(Primitive::Mul) || outer.dtype != accumulatorOf(dtype))
      return std::nullopt;
    for (size_t side : {0, 1}) {
      const auto *inner = innerOf(outer.operands[side], Primitive::Mul);
      if (!inner)
        continue;
      size_t x =
          rounds ? program.beforeWidening(inner->front()) : inner->front();
      if (steps[x].dtype == dtype)
        return callOf(Compound::DoubleProduct, dtype,
                      {x, inner->back(), outer.operands[1 - side]}, value);
    }
    return std::nullopt;
  }

  std::optional<HostCall> matchProductSum(size_t value) const {
    const ElementProgram::Step &sum = steps[value];
    for (size_t side = 0; sum.is(Primitive::Add) && side < 2; ++side)
      if (const auto *factors = innerOf(sum.operands[side], Primitive::Mul))
        return callOf(
            Compound::ProductSum, sum.dtype,
            {factors->front(), factors->back(), sum.operands[1 - side]}, value);
    return std::nullopt;
  }

  std::optional<HostCall> matchQuantize(size_t value) const {
    const ElementProgram::Step &cast = steps[value];
    if (!cast.is(Primitive::Cast) || cast.dtype == DType::I1 ||
        steps[cast.operands[0]].dtype != DType::F32)
      return std::nullopt;
    const auto *sum = innerOf(cast.operands[0], Primitive::Add);
    const auto *whole = sum ? innerOf(sum->front(), Primitive::Round) : nullptr;
    const auto *ratio =
        whole ? innerOf(whole->front(), Primitive::Div) : nullptr;
    return ratio ? callOf(Compound::Quantize, cast.dtype,
                          {ratio->front(), ratio->back(), sum->back()}, value)
                 : std::nullopt;
  }

  std::optional<HostCall> matchDequantize(size_t value) const {
    const ElementProgram::Step &scaled = steps[value];
    if (!scaled.is(Primitive::Mul) || scaled.dtype != DType::F32)
      return std::nullopt;
    const auto *offset = innerOf(scaled.operands[0], Primitive::Sub);
    const auto *x =
        offset ? innerOf(offset->front(), Primitive::Cast) : nullptr;
    return x ? callOf(Compound::Dequantize, steps[x->front()].dtype,
                      {x->front(), offset->back(), scaled.operands[1]}, value)
             : std::nullopt;
  }

  std::optional<HostCall> matchStep(const ElementProgram::Step &step,
                                    size_t value) {
    if (step.as<Reduction>())
      return selectFold(step, value);
    if (step.is(Primitive::Cast))
      return selectCast(step.operands[0], value);
    StripLoop loop =
        findStripLoop(*step.as<Primitive>(), steps[step.operands.back()].dtype);
    return loop ? std::optional(
                      HostCall{loop,
                               step.operands,
                               {value},
                               isTranscendental(*step.as<Primitive>())})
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
  Ints uses;
  HostCalls selected;
};

} // namespace

HostCalls HostCalls::select(const ElementProgram &program) {
  return CallSelector(program).select();
}

} // namespace opforge
