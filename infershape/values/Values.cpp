#include "opforge/infershape/values/Values.h"

#include "opforge/infershape/Infer.h"
#include "opforge/registry/support/Integral.h"
#include "opforge/registry/symbolic/Symbols.h"

namespace opforge {

bool carriesValues(const TensorDesc &tensor) {
  return isIntegral(tensor.dtype) && storageBits(tensor.dtype) >= 8 &&
         !tensor.blocking && tensor.shape.isStatic() &&
         (tensor.shape.numElements() <= kMaxTrackedValues).isProven();
}

Interval rangeOf(DType dtype) {
  if (dtype == DType::I1)
    return {0, 1};
  bool isSigned = kindOf(dtype) == DTypeKind::Signed;
  int bits = std::min(storageBits(dtype) - (isSigned ? 1 : 0), 63);
  auto most = static_cast<int64_t>((uint64_t{1} << bits) - 1);
  return {isSigned ? -most - 1 : 0, most};
}

/// Whether it is a size, or a product of sizes.
static bool countsElements(const detail::Term &term) {
  return std::ranges::all_of(
      detail::factorsOf(term.atom), [](const detail::Atom *factor) {
        Interval range = detail::toDim(factor).range();
        return isKnownOnEntry(detail::toDim(factor)) ||
               (range.min >= 0 && range.max <= kAnySize.max);
      });
}

/// A polynomial of sizes counts elements, and those stay far below 2^63.
static bool isCount(Dim value) {
  constexpr int64_t kLargestFactor = 1 << 20;
  return std::ranges::all_of(detail::termsOf(value), countsElements) &&
         std::abs(detail::Access::constant(value) / kLargestFactor) <=
             kLargestFactor &&
         std::ranges::all_of(
             detail::termsOf(value), [](const detail::Term &term) {
               return std::abs(term.coefficient) <= kLargestFactor;
             });
}

/// Whether it is a symbol or a number, or picks among those.
static bool needsNoArithmetic(Dim value) {
  using enum detail::Atom::Kind;
  const detail::Atom *atom = detail::asAtom(value);
  return value.isConstant() ||
         (atom && atom->kind != Product && atom->kind != FloorDiv &&
          std::ranges::all_of(atom->operands, needsNoArithmetic));
}

Dim asElement(Dim value, DType dtype) {
  auto [least, most] = rangeOf(dtype);
  int bits = storageBits(dtype);
  if (value.isConstant() && bits < 64)
    return mod(mod(value, most - least + 1) - least, most - least + 1) + least;
  if (value.isInvalid() || value.isUnknown())
    return Dim::unknown();
  Interval range = value.range();
  bool isBounded = value.isConstant() ||
                   (range.min > Interval().min && range.max < Interval().max);
  if (!isBounded && !needsNoArithmetic(value) && !isCount(value))
    return Dim::unknown();
  if (range.min >= least && range.max <= most)
    return value;
  bool isAssumed =
      dtype == DType::I32 && isCount(value) &&
      InferContext::assume(value >= least && value <= most,
                           fmt::format("inference took {} to fit i32", value));
  return isAssumed ? value : Dim::unknown();
}

} // namespace opforge
