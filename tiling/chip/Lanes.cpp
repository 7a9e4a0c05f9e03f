#include "opforge/tiling/chip/Lanes.h"

namespace opforge::chip {

Lanes Lanes::append(Steps &steps, VectorStep step) {
  steps.push_back(std::move(step));
  return {steps, steps.back().dtype, steps.size() - 1, 0};
}

Lanes Lanes::like(double number, DType dtype) const {
  return constant(*steps, dtype, *encodeScalar(number, dtype));
}

Level Lanes::commonLevel(std::initializer_list<Lanes> operands) {
  std::optional<Level> common;
  for (const Lanes &operand : operands)
    if (!operand.isConstant())
      common = common.value_or(operand.level()) == operand.level()
                   ? operand.level()
                   : Level::Tile;
  return common.value_or(Level::Tile);
}

Lanes Lanes::at(Level wanted) const {
  if (isConstant())
    return append(*steps, {Instruction::Fill, type, wanted, {}, bits});
  if (level() == wanted)
    return *this;
  // No instruction repeats bits.
  if (type == DType::I1)
    return compare(
        Comparison::NE,
        select(*this, like(1, DType::F16), like(0, DType::F16)).at(wanted), 0);
  return append(*steps, {level() == Level::Rows ? Instruction::RepeatRows
                                                : Instruction::RepeatColumns,
                         type,
                         wanted,
                         {*value}});
}

Lanes Lanes::apply(Instruction unary) const {
  Lanes x = held();
  return append(*steps, {unary, type, x.level(), {*x.value}});
}

Lanes Lanes::shifted(Instruction shift, int places) const {
  Lanes x = held();
  return append(
      *steps,
      {shift, type, x.level(), {*x.value}, static_cast<uint64_t>(places)});
}

Lanes Lanes::to(DType dtype, Rounding rounding) const {
  if (isConstant() && isHalf(type) && dtype == DType::F32)
    return like(number(), dtype);
  Lanes x = held();
  return append(*steps, {.operation = Instruction::Convert,
                         .dtype = dtype,
                         .level = x.level(),
                         .operands = {*x.value},
                         .rounding = rounding});
}

Lanes Lanes::reduce(Instruction arithmetic, Level kept) const {
  Form form = kept == Level::Rows ? Form::OfRows : Form::OfColumns;
  return append(
      *steps,
      {*inForm(arithmetic, form), type, kept, {*at(Level::Tile).value}});
}

Lanes Lanes::accumulate(Instruction arithmetic, Lanes term) const {
  return append(*steps, {.operation = arithmetic,
                         .dtype = type,
                         .level = level(),
                         .operands = {*value, *term.value},
                         .accumulates = true});
}

Lanes combine(Instruction arithmetic, Lanes a, Lanes b) {
  using enum Instruction;
  Level level = Lanes::commonLevel({a, b});
  auto isWhole = [&](const Lanes &x) {
    return !x.isConstant() && x.level() == level;
  };
  bool commutes = arithmetic != Sub && arithmetic != Div;
  if (commutes && !isWhole(a))
    std::swap(a, b);
  if (arithmetic == Sub && b.isConstant()) {
    uint64_t signBit = uint64_t{1} << (storageBits(b.type) - 1);
    b.bits = kindOf(b.type) == DTypeKind::Float
                 ? b.bits ^ signBit
                 : static_cast<uint32_t>(-b.bits);
    arithmetic = Add;
  }
  a = a.at(level);

  Form form = Form::Binary;
  if (b.isConstant())
    form = Form::WithScalar;
  else if (!isWhole(b))
    form = b.level() == Level::Rows ? Form::WithRows : Form::WithColumns;
  std::optional<Instruction> direct = inForm(arithmetic, form);
  VectorStep step{direct.value_or(arithmetic), a.type, level, {*a.value}};
  if (direct && b.isConstant())
    step.scalar = b.bits;
  else
    step.operands.push_back(direct ? *b.value : *b.at(level).value);
  return Lanes::append(*a.steps, std::move(step));
}

Lanes compare(Comparison comparison, Lanes a, Lanes b) {
  using enum Comparison;
  if (a.isConstant() && !b.isConstant()) {
    constexpr std::array kMirrored{EQ, NE, GT, GE, LT, LE};
    return compare(kMirrored[static_cast<size_t>(comparison)], b, a);
  }
  // On integers, A2/A3 tests equality whatever it is asked.
  if (a.type == DType::I32 && comparison != EQ) {
    if (comparison == NE)
      return ~compare(EQ, a, b);
    bool isAtMost = comparison == LE || comparison == GT;
    Lanes holds = compare(
        EQ, combine(isAtMost ? Instruction::Min : Instruction::Max, a, b), a);
    return comparison == LE || comparison == GE ? holds : ~holds;
  }
  Level level = Lanes::commonLevel({a, b});
  VectorStep step{.operation = Instruction::CompareScalar,
                  .dtype = DType::I1,
                  .level = level,
                  .operands = {*a.at(level).value},
                  .scalar = b.bits,
                  .comparison = comparison};
  if (!b.isConstant()) {
    step.operation = Instruction::Compare;
    step.operands.push_back(*b.at(level).value);
  }
  return Lanes::append(*a.steps, std::move(step));
}

Lanes select(Lanes mask, Lanes then, Lanes otherwise) {
  if (mask.isConstant())
    return mask.bits ? then : otherwise;
  if (then.type == DType::I1) {
    Lanes chosen = mask & then;
    return chosen | (~mask & otherwise);
  }
  Level level = Lanes::commonLevel({mask, then, otherwise});
  return Lanes::append(*mask.steps,
                       {Instruction::Select,
                        then.type,
                        level,
                        {*mask.at(level).value, *then.at(level).value,
                         *otherwise.at(level).value}});
}

} // namespace opforge::chip
