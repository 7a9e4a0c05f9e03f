#include "opforge/tools/compare/Comparison.h"

#include "opforge/tools/compare/Patterns.h"
#include "opforge/tools/report/Summary.h"

#include <cmath>
#include <complex>

namespace opforge::tools {
namespace {

// Holds every 64-bit integer exactly, and any sum of squares of doubles.
using Real = long double;
using Number = std::complex<Real>;

Number numberAt(const TensorView &tensor, int64_t index) {
  DType dtype = tensor.desc.dtype;
  uint64_t bits = loadElement(tensor.data, index, dtype);
  Real real = std::visit([](auto value) { return static_cast<Real>(value); },
                         decodeScalar(bits, dtype));
  return {real, dtype == DType::ComplexF32
                    ? toDouble(decodeScalar(bits >> 32, DType::F32))
                    : 0};
}

Real magnitude(Number number) {
  return number.imag() == 0 ? std::abs(number.real()) : std::abs(number);
}

bool isFinite(Number number) {
  return std::isfinite(number.real()) && std::isfinite(number.imag());
}

bool isSame(Real a, Real b) {
  return a == b || (std::isnan(a) && std::isnan(b));
}

int64_t byteOffset(DType dtype, int64_t index) {
  return index * storageBits(dtype) / 8;
}

/// Converting the origin back writes zero in every padding lane, so whatever
/// then differs is dirty.
Result<Comparison::Padding> inspectPadding(const LaidOutTensor &stored,
                                           const Tensor &plain) {
  Comparison::Padding padding;
  if (!isBlocked(stored.layout.storage))
    return padding;
  OPFORGE_ASSIGN(
      Tensor clean,
      (LaidOutTensor{
          stored.dtype, stored.origin, {stored.layout.origin}, plain.view.data}
           .convert(stored.layout)));
  int64_t count = clean.view.desc.numStored();
  padding.lanes = count - plain.view.desc.numStored();
  for (int64_t index = 0; padding.lanes > 0 && index < count; ++index)
    if (loadElement(stored.data, index, stored.dtype) !=
            loadElement(clean.view.data, index, stored.dtype) &&
        padding.dirty++ == 0)
      padding.firstDirtyByte = byteOffset(stored.dtype, index);
  return padding;
}

Comparison::Element locate(int64_t index,
                           std::array<const LaidOutTensor *, 2> stored,
                           const std::array<Tensor, 2> &plain) {
  const Shape &origin = stored[0]->origin;
  Comparison::Element element{positionOf(index, origin.toSizes())};
  for (size_t side : {0, 1}) {
    element.values[side] =
        formatElement(plain[side].view, index, /*exactly=*/true);
    element.byteOffsets[side] = byteOffset(
        stored[side]->dtype, storageIndex(*place(origin, stored[side]->layout),
                                          origin, element.position));
  }
  return element;
}

std::string describePosition(const Ints &position, const std::string &names) {
  if (names.empty())
    return fmt::format("{}", position);
  std::vector<std::string> parts;
  for (auto [name, index] : llvm::zip_equal(names, position))
    parts.push_back(fmt::format("{}={}", name, index));
  return fmt::to_string(fmt::join(parts, " "));
}

/// JSON has no infinity and no NaN.
json::Value finiteOrNull(double value) {
  return std::isfinite(value) ? json::Value(value) : nullptr;
}

} // namespace

Ints positionOf(int64_t index, const Ints &sizes) {
  Ints position(sizes.size());
  for (size_t axis = sizes.size(); axis-- > 0; index /= sizes[axis])
    position[axis] = index % sizes[axis];
  return position;
}

Result<Comparison> Comparison::explained(const LaidOutTensor &a,
                                         const LaidOutTensor &b,
                                         std::optional<Tolerance> tolerance) {
  OPFORGE_ASSIGN(
      Comparison comparison,
      of(a, b, tolerance.value_or(Tolerance::forTypes(a.dtype, b.dtype))));
  OPFORGE_ASSIGN(comparison.pattern, findPattern(comparison, a, b));
  return comparison;
}

Result<Comparison> Comparison::of(const LaidOutTensor &a,
                                  const LaidOutTensor &b, Tolerance tolerance) {
  Comparison result{.tolerance = tolerance,
                    .sizes = a.origin.toSizes(),
                    .elements = a.origin.numElements().value()};
  result.isBad.resize(result.elements);
  if (Result<std::string> names =
          opforge::axisNames(a.layout.origin, a.origin.rank());
      names.ok())
    result.axisNames = *names;
  std::array stored{&a, &b};
  std::array<Tensor, 2> plain;
  for (size_t side : {0, 1}) {
    OPFORGE_ASSIGN(plain[side], stored[side]->toPlain());
    OPFORGE_ASSIGN(result.padding[side],
                   inspectPadding(*stored[side], plain[side]));
  }

  std::optional<int64_t> worstIndex;
  Real largest = 0;
  Real dot = 0;
  Real errorSquares = 0;
  std::array<Real, 2> squares{};
  for (int64_t index = 0; index < result.elements; ++index) {
    Number x = numberAt(plain[0].view, index);
    Number y = numberAt(plain[1].view, index);
    Real error = 0;
    if (isFinite(x) && isFinite(y)) {
      error = magnitude(x - y);
      dot += x.real() * y.real() + x.imag() * y.imag();
      squares[0] += std::norm(x);
      squares[1] += std::norm(y);
    } else if (!isSame(x.real(), y.real()) || !isSame(x.imag(), y.imag())) {
      error = INFINITY;
    }
    if (error == 0)
      continue;
    errorSquares += error * error;
    if (error > largest) {
      largest = error;
      worstIndex = index;
    }
    Real allowed =
        std::isinf(error) ? 0 : tolerance.atol + tolerance.rtol * magnitude(y);
    result.timesTolerance =
        std::max(result.timesTolerance, static_cast<double>(error / allowed));
    if (error <= allowed)
      continue;
    result.isBad[index] = true;
    if (++result.bad == 1)
      result.firstBad = locate(index, stored, plain);
  }
  if (errorSquares > 0)
    result.relativeError =
        static_cast<double>(std::sqrt(errorSquares / squares[1]));
  result.largestError = static_cast<double>(largest);
  if (worstIndex)
    result.worst = locate(*worstIndex, stored, plain);
  if (std::isinf(largest))
    result.cosine = std::numeric_limits<double>::quiet_NaN();
  else if (squares[0] > 0 || squares[1] > 0)
    result.cosine =
        dot == 0
            ? 0
            : static_cast<double>(dot / std::sqrt(squares[0] * squares[1]));
  return result;
}

std::vector<TableRow>
Comparison::describe(const std::array<std::string, 2> &labels) const {
  std::vector<TableRow> rows{
      {"largest error",
       worst ? fmt::format("{:.6g} at {}", largestError,
                           describePosition(worst->position, axisNames))
             : "0"},
      {"cosine", fmt::format("{:.9f}", cosine)},
      {"bad elements",
       fmt::format("{} of {}, with atol {:g} and rtol {:g}", bad, elements,
                   tolerance.atol, tolerance.rtol)}};
  if (pattern)
    rows.push_back({"pattern", pattern->text});
  if (firstBad) {
    rows.push_back(
        {"first bad", describePosition(firstBad->position, axisNames)});
    for (size_t side : {0, 1})
      rows.push_back({"", fmt::format("{}: {} at byte {}", labels[side],
                                      firstBad->values[side],
                                      firstBad->byteOffsets[side])});
  }
  for (auto [label, lanes] : llvm::zip_equal(labels, padding)) {
    if (lanes.dirty > 0)
      rows.push_back(
          {"padding",
           fmt::format("{}: {} of {} lanes are not zero, the first at byte {}",
                       label, lanes.dirty, lanes.lanes, lanes.firstDirtyByte)});
    else if (lanes.lanes > 0)
      rows.push_back({"padding", fmt::format("{}: all {} lanes are zero", label,
                                             lanes.lanes)});
  }
  return rows;
}

json::Value Comparison::toJson() const {
  auto elementToJson =
      [&](const std::optional<Element> &element) -> json::Value {
    if (!element)
      return nullptr;
    return json::Object{{"position", element->position},
                        {"values", json::Array(element->values)},
                        {"byte_offsets", json::Array(element->byteOffsets)}};
  };
  json::Array sides;
  for (const Padding &side : padding)
    sides.emplace_back(json::Object{
        {"lanes", side.lanes},
        {"not_zero", side.dirty},
        {"first_byte",
         side.dirty > 0 ? json::Value(side.firstDirtyByte) : nullptr}});
  json::Value named = nullptr;
  if (pattern)
    named = json::Object{{"kind", pattern->kind}, {"text", pattern->text}};
  return json::Object{{"elements", elements},
                      {"pattern", std::move(named)},
                      {"relative_error", finiteOrNull(relativeError)},
                      {"bad", bad},
                      {"largest_error", finiteOrNull(largestError)},
                      {"cosine", finiteOrNull(cosine)},
                      {"atol", tolerance.atol},
                      {"rtol", tolerance.rtol},
                      {"axes", axisNames},
                      {"worst", elementToJson(worst)},
                      {"first_bad", elementToJson(firstBad)},
                      {"padding", std::move(sides)}};
}

} // namespace opforge::tools
