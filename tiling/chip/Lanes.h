// Writes vector steps as arithmetic. Each operation takes the cheapest form
// that the chip has for its operands: with a scalar, a row's value or a
// column's.

#ifndef OPFORGE_TILING_CHIP_LANES_H
#define OPFORGE_TILING_CHIP_LANES_H

#include "opforge/tiling/chip/VectorProgram.h"

namespace opforge::chip {

/// A value in a vector program, or a constant, which takes no step until an
/// instruction needs it as a tile.
class Lanes {
public:
  using Steps = std::vector<VectorStep>;

  static Lanes append(Steps &steps, VectorStep step);
  static Lanes constant(Steps &steps, DType dtype, uint64_t bits) {
    return {steps, dtype, std::nullopt, bits};
  }
  Lanes like(double number) const { return like(number, type); }
  Lanes like(double number, DType dtype) const;

  DType dtype() const { return type; }
  bool isConstant() const { return !value; }
  /// These two are for a constant.
  uint64_t getBits() const { return bits; }
  double number() const { return toDouble(decodeScalar(bits, type)); }
  /// These two are for any other.
  size_t getValue() const { return value.value(); }
  Level level() const { return (*steps)[getValue()].level; }

  /// With an element for each place of `wanted`.
  Lanes at(Level wanted) const;
  Lanes apply(Instruction unary) const;
  Lanes shifted(Instruction shift, int places) const;
  /// One TCVT.
  Lanes to(DType dtype, Rounding rounding = Rounding::Nearest) const;
  /// Folds a tile with a binary instruction, into a value for each of `kept`.
  Lanes reduce(Instruction arithmetic, Level kept) const;
  /// Folds `term` into this value, where it lies.
  Lanes accumulate(Instruction arithmetic, Lanes term) const;

  friend Lanes combine(Instruction arithmetic, Lanes a, Lanes b);
  friend Lanes compare(Comparison comparison, Lanes a, Lanes b);
  friend Lanes select(Lanes mask, Lanes then, Lanes otherwise);

private:
  Lanes(Steps &steps, DType type, std::optional<size_t> value, uint64_t bits)
      : steps(&steps), type(type), value(value), bits(bits) {}

  static Level commonLevel(std::initializer_list<Lanes> operands);
  /// A constant becomes a tile.
  Lanes held() const { return at(commonLevel({*this})); }

  Steps *steps;
  DType type;
  std::optional<size_t> value;
  uint64_t bits;
};

inline Lanes operator+(Lanes a, Lanes b) {
  return combine(Instruction::Add, a, b);
}
inline Lanes operator-(Lanes a, Lanes b) {
  return combine(Instruction::Sub, a, b);
}
inline Lanes operator*(Lanes a, Lanes b) {
  return combine(Instruction::Mul, a, b);
}
inline Lanes operator/(Lanes a, Lanes b) {
  return combine(Instruction::Div, a, b);
}
inline Lanes operator&(Lanes a, Lanes b) {
  return combine(Instruction::And, a, b);
}
inline Lanes operator|(Lanes a, Lanes b) {
  return combine(Instruction::Or, a, b);
}
inline Lanes operator~(Lanes mask) { return mask.apply(Instruction::Not); }
inline Lanes operator+(Lanes a, double b) { return a + a.like(b); }
inline Lanes operator*(Lanes a, double b) { return a * a.like(b); }
inline Lanes compare(Comparison comparison, Lanes a, double b) {
  return compare(comparison, a, a.like(b));
}
inline Lanes clamp(Lanes x, double least, double most) {
  return combine(Instruction::Min, combine(Instruction::Max, x, x.like(least)),
                 x.like(most));
}

} // namespace opforge::chip

#endif // OPFORGE_TILING_CHIP_LANES_H
