#include "opforge/tiling/chip/VectorProgram.h"

#include "opforge/infershape/ops/math/Reduce.h"
#include "opforge/tiling/chip/Functions.h"
#include "opforge/tiling/chip/Primitives.h"

#include <utility>

namespace opforge::chip {
namespace {

using Step = ElementProgram::Step;
using Home = VectorStep::Home;

/// Works back from the results, so that nothing is computed that they do not
/// need.
class Translator {
public:
  Translator(const ElementProgram &source, const ProgramUse &use)
      : source(source), use(use), isStatistic(source.findPerRow()),
        known(source.steps.size()) {
    for (const Step &step : source.steps) {
      size_t depth = 0;
      for (size_t operand : step.operands)
        depth = std::max(depth, depths[operand]);
      depths.push_back(depth + (step.as<Reduction>() ? 1 : 0));
    }
  }

  Result<VectorProgram> translate() && {
    if (source.mayFail())
      return makeError("it may divide an integer by zero, which a kernel "
                       "cannot report");
    if (use.streams) {
      for (size_t depth = 1; depth <= std::ranges::max(depths); ++depth)
        OPFORGE_TRY(addPass(depth));
      endPhase(false);
      OPFORGE_TRY(addWrites(Level::Tile));
      endPhase(true);
    } else {
      OPFORGE_TRY(addWrites(Level::Tile));
    }
    OPFORGE_TRY(addWrites(use.statistics));
    endPhase(false);
    return std::move(program);
  }

private:
  /// Streams the terms of the reductions that wait for `depth - 1` others.
  Status addPass(size_t depth) {
    std::vector<std::pair<size_t, Lanes>> totals;
    for (size_t value = 0; value < depths.size(); ++value) {
      const Step &step = source.steps[value];
      if (depths[value] != depth || !step.as<Reduction>())
        continue;
      OPFORGE_TRY(arithmeticOf(*step.as<Reduction>(), step.dtype));
      uint64_t identity = identityOf(*step.as<Reduction>(), step.dtype);
      totals.emplace_back(
          value,
          toConstant(program.steps, step.dtype, identity).at(use.statistics));
    }
    endPhase(false);
    for (auto &[value, total] : totals) {
      const Step &step = source.steps[value];
      OPFORGE_ASSIGN(Lanes part, reduce(step));
      total = total.accumulate(*arithmeticOf(*step.as<Reduction>(), step.dtype),
                               part);
    }
    endPhase(true);
    for (auto &[value, total] : totals)
      known[value] = finishReduction(source.steps[value], total);
    for (size_t value = 0; value < depths.size(); ++value)
      if (depths[value] == depth && isStatistic[value] && isNeeded(value))
        OPFORGE_TRY(get(value));
    return {};
  }

  bool isNeeded(size_t value) const {
    if (std::ranges::count(source.results, value))
      return true;
    for (size_t user = value + 1; user < source.steps.size(); ++user)
      if (std::ranges::count(source.steps[user].operands, value) &&
          (!isStatistic[user] || source.steps[user].as<Reduction>() ||
           isNeeded(user)))
        return true;
    return false;
  }

  /// Only statistics outlive a phase.
  void endPhase(bool streams) {
    size_t begin = program.phases.empty() ? 0 : program.phases.back().end;
    if (program.steps.size() > begin)
      program.phases.push_back({program.steps.size(), streams});
    for (size_t value = 0; value < known.size(); ++value)
      if (!isStatistic[value])
        known[value].reset();
  }

  Status addWrites(Level level) {
    for (size_t index = 0; index < use.writes.size(); ++index) {
      if (use.writes[index].level != level)
        continue;
      size_t result = source.results[index];
      OPFORGE_ASSIGN(Lanes value, get(result));
      value = toStored(value, source.steps[result].dtype);
      bool changesLevel = !value.isConstant() && value.level() != level;
      if (changesLevel && (value.dtype() == DType::I64 || level != Level::Tile))
        return makeError("the chip cannot broadcast its result");
      Lanes::append(program.steps, {VectorStep::Write{index},
                                    value.dtype(),
                                    level,
                                    {value.at(level).getValue()}});
    }
    return {};
  }

  Result<Lanes> get(size_t value) {
    if (!known[value]) {
      OPFORGE_ASSIGN(known[value], make(value));
    }
    return *known[value];
  }

  Result<Lanes> make(size_t value) {
    const Step &step = source.steps[value];
    OPFORGE_TRY(heldTypeOf(step.dtype));
    if (const auto *constant = step.as<ElementProgram::Constant>()) {
      if (step.dtype == DType::I64 &&
          !std::in_range<int32_t>(static_cast<int64_t>(constant->bits)))
        return makeError("the chip cannot fill a tile with 8-byte elements");
      return toConstant(program.steps, step.dtype, constant->bits);
    }
    if (const auto *input = step.as<ElementProgram::Input>()) {
      DType moved = movedTypeOf(step.dtype);
      return fromStored(
          Lanes::append(program.steps, {VectorStep::Read{input->index},
                                        moved == DType::I8 ? DType::F16 : moved,
                                        use.reads[input->index].level}),
          step.dtype);
    }
    if (step.as<Reduction>()) {
      OPFORGE_ASSIGN(Lanes total, reduce(step));
      return finishReduction(step, total);
    }
    if (std::optional<size_t> operand = findSigmoidOperand(value)) {
      OPFORGE_ASSIGN(Lanes x, get(*operand));
      return logistic(x);
    }
    return roundsHalfStep(step) ? applyInHalf(source.steps[step.operands[0]])
                                : apply(step);
  }

  Result<Lanes> apply(const Step &step) {
    std::vector<Lanes> operands;
    for (size_t operand : step.operands) {
      OPFORGE_ASSIGN(Lanes x, get(operand));
      operands.push_back(x);
    }
    return applyPrimitive(step, source.steps[step.operands.back()].dtype,
                          operands);
  }

  std::optional<size_t> findSigmoidOperand(size_t value) const {
    for (const ElementProgram::RoutineUse &routine : source.routines)
      if (routine.routine == Routine::Sigmoid && routine.results[0] == value)
        return routine.operands[0];
    return std::nullopt;
  }

  /// The bits of an f32 constant as an f16, if that loses nothing.
  std::optional<uint64_t> asHalfConstant(size_t value) const {
    const auto *constant = source.steps[value].as<ElementProgram::Constant>();
    if (!constant)
      return std::nullopt;
    Scalar number = decodeScalar(constant->bits, DType::F32);
    Result<uint64_t> bits = encodeScalar(number, DType::F16);
    bool isExact = bits.ok() && decodeScalar(*bits, DType::F16) == number;
    return isExact ? std::optional(*bits) : std::nullopt;
  }

  /// Whether it rounds to f16 one operation on f16 values. The chip's own f16
  /// instruction then gives the same bits.
  bool roundsHalfStep(const Step &step) const {
    using enum Primitive;
    if (!step.is(Cast) || step.dtype != DType::F16)
      return false;
    const Step &wide = source.steps[step.operands[0]];
    auto isHalfValue = [&](size_t value) {
      return source.steps[source.beforeWidening(value)].dtype == DType::F16 ||
             asHalfConstant(value);
    };
    return wide.dtype == DType::F32 &&
           std::ranges::any_of(
               std::array{Add, Sub, Mul, Maximum, Minimum, Clip, Neg, Abs},
               [&](Primitive primitive) { return wide.is(primitive); }) &&
           std::ranges::all_of(wide.operands, isHalfValue);
  }

  Result<Lanes> applyInHalf(const Step &wide) {
    std::vector<Lanes> operands;
    for (size_t operand : wide.operands) {
      std::optional<uint64_t> bits = asHalfConstant(operand);
      OPFORGE_ASSIGN(Lanes x,
                     bits ? Lanes::constant(program.steps, DType::F16, *bits)
                          : get(source.beforeWidening(operand)));
      operands.push_back(x);
    }
    return applyPrimitive(wide, DType::F16, operands);
  }

  Result<Lanes> reduce(const Step &step) {
    OPFORGE_ASSIGN(Instruction arithmetic,
                   arithmeticOf(*step.as<Reduction>(), step.dtype));
    OPFORGE_ASSIGN(Lanes terms, get(step.operands[0]));
    return terms.reduce(arithmetic, use.statistics);
  }

  Lanes finishReduction(const Step &step, Lanes total) {
    if (*step.as<Reduction>() != Reduction::Mean)
      return wrap(total, step.dtype);
    return total / Lanes::append(program.steps, {VectorStep::CountTerms(),
                                                 DType::I32, use.statistics})
                       .to(DType::F32);
  }

  const ElementProgram &source;
  const ProgramUse &use;
  std::vector<bool> isStatistic;
  /// By value: the most reductions on a path to it.
  std::vector<size_t> depths;
  std::vector<std::optional<Lanes>> known;
  VectorProgram program;
};

/// Gives each value a home, and a temporary its next value as soon as it is
/// free.
class Allocator {
public:
  Allocator(VectorProgram &program, const ElementProgram &source,
            const ProgramUse &use)
      : program(program), steps(program.steps), source(source), use(use),
        lastUses(steps.size()) {}

  void allocate() {
    size_t begin = 0;
    for (const VectorProgram::Phase &phase : program.phases) {
      for (size_t value = begin; value < phase.end; ++value)
        noteUses(value, begin, phase);
      begin = phase.end;
    }
    for (size_t value = 0; value < steps.size(); ++value) {
      VectorStep &step = steps[value];
      if (step.accumulates)
        step.home = steps[step.operands[0]].home;
      else if (step.home.kind == Home::Kind::Temporary &&
               !step.as<VectorStep::Write>())
        step.home.index = findTemporary(value);
      if (step.home.kind == Home::Kind::Temporary &&
          !step.as<VectorStep::Write>())
        busyUntil[step.home.index] =
            std::max(busyUntil[step.home.index], lastUses[value]);
    }
  }

private:
  void noteUses(size_t value, size_t phaseBegin,
                const VectorProgram::Phase &phase) {
    VectorStep &step = steps[value];
    lastUses[value] = value;
    // What comes from before a loop must last through all its trips.
    for (size_t operand : step.operands)
      lastUses[operand] =
          std::max(lastUses[operand],
                   phase.streams && operand < phaseBegin ? phase.end : value);
    if (const auto *read = step.as<VectorStep::Read>();
        read && use.reads[read->index].isDirect && !isReadAsBytes(read->index))
      step.home = {Home::Kind::Input, read->index};
    const auto *write = step.as<VectorStep::Write>();
    if (!write || !use.writes[write->index].isDirect ||
        widthOf(source.steps[source.results[write->index]].dtype) == 1)
      return;
    VectorStep &producer = steps[step.operands[0]];
    if (step.operands[0] >= phaseBegin && producer.as<Instruction>() &&
        producer.home.kind == Home::Kind::Temporary)
      producer.home = {Home::Kind::Output, write->index};
  }

  bool isReadAsBytes(size_t index) const {
    return std::ranges::any_of(source.steps, [&](const Step &step) {
      const auto *input = step.as<ElementProgram::Input>();
      return input && input->index == index && widthOf(step.dtype) == 1;
    });
  }

  /// Whether each element of its result depends only on those in its place.
  static bool worksInPlace(const VectorStep &step) {
    const auto *instruction = step.as<Instruction>();
    return instruction && (infoOf(*instruction).form <= Form::WithColumns ||
                           *instruction == Instruction::Select);
  }

  size_t findTemporary(size_t value) {
    const VectorStep &step = steps[value];
    int bits = step.dtype == DType::I1 ? 1 : storageBits(step.dtype);
    for (size_t index = 0; index < busyUntil.size(); ++index) {
      VectorProgram::Temporary &held = program.temporaries[index];
      bool isFree = busyUntil[index] < value ||
                    (busyUntil[index] == value && worksInPlace(step) &&
                     isOperandIn(step, index));
      if (isFree && held.level == step.level &&
          (held.bits == 1) == (bits == 1)) {
        held.bits = std::max(held.bits, bits);
        return index;
      }
    }
    program.temporaries.push_back({step.level, bits});
    busyUntil.push_back(value);
    return busyUntil.size() - 1;
  }

  bool isOperandIn(const VectorStep &step, size_t temporary) const {
    return std::ranges::any_of(step.operands, [&](size_t operand) {
      return steps[operand].home == Home{Home::Kind::Temporary, temporary};
    });
  }

  VectorProgram &program;
  std::vector<VectorStep> &steps;
  const ElementProgram &source;
  const ProgramUse &use;
  /// By value, and by temporary: the last step that needs it.
  std::vector<size_t> lastUses;
  std::vector<size_t> busyUntil;
};

} // namespace

Result<VectorProgram> VectorProgram::of(const ElementProgram &program,
                                        const ProgramUse &use) {
  OPFORGE_ASSIGN(VectorProgram result, Translator(program, use).translate());
  Allocator(result, program, use).allocate();
  return result;
}

} // namespace opforge::chip
