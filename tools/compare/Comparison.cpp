#include "opforge/tools/report/Comparison.h"

#include "opforge/tools/report/Summary.h"
#include "opforge/tools/report/Table.h"

#include <cmath>
#include <complex>

namespace opforge::tools {
namespace {

// Holds every 64-bit integer exactly, and any sum of squares of doubles.
using Real = long double;
using Number = std::complex<Real>;

/// A few units in the last place. Integers are exact.
Tolerance defaultTolerance(DType dtype) {
  switch (dtype) {
  case DType::BF16:
    return {1.6e-2, 1e-5};
  case DType::F16:
    return {1e-3, 1e-5};
  case DType::F32:
  case DType::ComplexF32:
    return {1.3e-6, 1e-5};
  case DType::F64:
    return {1e-7, 1e-7};
  default:
    return {};
  }
}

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
  Comparison::Element element{Ints(origin.rank())};
  int64_t rest = index;
  for (size_t axis = origin.rank(); axis-- > 0; rest /= origin[axis].value())
    element.position[axis] = rest % origin[axis].value();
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

Status ToleranceFlags::check() const {
  for (const cl::opt<double> *flag : {&rtol, &atol})
    if (!std::isfinite(*flag) || *flag < 0)
      return makeError("--{} is {}, expected a finite number of at least 0",
                       flag->ArgStr.str(), flag->getValue());
  return {};
}

Tolerance ToleranceFlags::get(DType a, DType b) const {
  if (isGiven())
    return {rtol, atol};
  return std::ranges::max({defaultTolerance(a), defaultTolerance(b)}, {},
                          &Tolerance::rtol);
}

Result<Comparison> Comparison::of(const LaidOutTensor &a,
                                  const LaidOutTensor &b, Tolerance tolerance) {
  Comparison result{.tolerance = tolerance,
                    .elements = a.origin.numElements().value()};
  if (Result<std::string> names =
          opforge::axisNames(a.layout.origin, a.origin.rank());
      names.ok())
    result.axisNames = *names;
  std::array stored{&a, &b};
  std::array<Tensor, 2> plain;
  for (size_t side : {0, 1}) {
    OPFORGE_ASSIGN(plain[side], stored[side]->convert({a.layout.origin}));
    OPFORGE_ASSIGN(result.padding[side],
                   inspectPadding(*stored[side], plain[side]));
  }

  std::optional<int64_t> worstIndex;
  Real largest = 0;
  Real dot = 0;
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
    if (error > largest) {
      largest = error;
      worstIndex = index;
    }
    if ((std::isinf(error) ||
         error > tolerance.atol + tolerance.rtol * magnitude(y)) &&
        result.bad++ == 0)
      result.firstBad = locate(index, stored, plain);
  }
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

void Comparison::print(llvm::raw_ostream &stream,
                       const std::array<std::string, 2> &labels) const {
  std::vector<TableRow> rows{
      {"largest error",
       worst ? fmt::format("{:.6g} at {}", largestError,
                           describePosition(worst->position, axisNames))
             : "0"},
      {"cosine", fmt::format("{:.9f}", cosine)},
      {"bad elements", fmt::format("{} of {}, with atol {} and rtol {}", bad,
                                   elements, tolerance.atol, tolerance.rtol)}};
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
  printTable(stream, rows);
}

json::Value Comparison::toJson() const {
  auto describe = [&](const std::optional<Element> &element) -> json::Value {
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
  return json::Object{{"elements", elements},
                      {"bad", bad},
                      {"largest_error", finiteOrNull(largestError)},
                      {"cosine", finiteOrNull(cosine)},
                      {"atol", tolerance.atol},
                      {"rtol", tolerance.rtol},
                      {"axes", axisNames},
                      {"worst", describe(worst)},
                      {"first_bad", describe(firstBad)},
                      {"padding", std::move(sides)}};
}

} // namespace opforge::tools
