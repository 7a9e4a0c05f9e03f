#include "opforge/ops/pto/sim/Arithmetic.h"

#include "opforge/kernels/elementwise/F32Conversion.h"
#include "opforge/registry/Scalar.h"

#include <llvm/Support/MathExtras.h>

#include <cmath>

namespace opforge::pto {
namespace {

bool isFloat(DType dtype) { return kindOf(dtype) == DTypeKind::Float; }

std::byte *bytesOf(std::vector<float> &floats) {
  return std::as_writable_bytes(std::span(floats)).data();
}

std::vector<float> readFloats(const std::byte *data, DType dtype,
                              int64_t count) {
  std::vector<float> floats(count);
  F32Conversion::toF32(dtype).run(bytesOf(floats), data, count);
  return floats;
}

Ints readIntegers(const std::byte *data, DType dtype, int64_t count) {
  Ints integers(count);
  for (int64_t index = 0; index < count; ++index)
    integers[index] =
        llvm::SignExtend64(loadElement(data, index, dtype), storageBits(dtype));
  return integers;
}

float applyTo(Instruction instruction, float a, float b) {
  switch (instruction) {
  case Instruction::Add:
    return a + b;
  case Instruction::Sub:
    return a - b;
  case Instruction::Mul:
    return a * b;
  case Instruction::Div:
    return a / b;
  case Instruction::Max:
    return std::isnan(a) || a > b || (a == b && !std::signbit(a)) ? a : b;
  case Instruction::Min:
    return std::isnan(a) || a < b || (a == b && std::signbit(a)) ? a : b;
  case Instruction::Abs:
    return std::abs(a);
  case Instruction::Exp:
    return std::exp(a);
  case Instruction::Log:
    return std::log(a);
  case Instruction::Sqrt:
    return std::sqrt(a);
  default:
    llvm_unreachable("the chip's rules allow it no floats");
  }
}

uint64_t applyTo(Instruction instruction, int64_t a, int64_t b) {
  auto x = static_cast<uint64_t>(a);
  auto y = static_cast<uint64_t>(b);
  constexpr uint64_t kMostPlaces = 63;
  switch (instruction) {
  case Instruction::Add:
    return x + y;
  case Instruction::Sub:
    return x - y;
  case Instruction::Mul:
    return x * y;
  case Instruction::Max:
    return std::max(a, b);
  case Instruction::Min:
    return std::min(a, b);
  case Instruction::And:
    return x & y;
  case Instruction::Or:
    return x | y;
  case Instruction::Not:
    return ~x;
  case Instruction::ShiftLeft:
    return x << std::min(y, kMostPlaces);
  case Instruction::ShiftRight:
    return a >> std::min(y, kMostPlaces);
  default:
    llvm_unreachable("the chip's rules allow it no integers");
  }
}

template <typename T>
void compareAll(Comparison comparison, std::byte *mask, const std::vector<T> &a,
                const std::vector<T> &b) {
  std::fill_n(mask, divideCeil(std::ssize(a), 8), std::byte{0});
  for (size_t index = 0; index < a.size(); ++index) {
    T x = a[index];
    T y = b[index];
    // In the order of Comparison.
    std::array holds{x == y, x != y, (x < y), x <= y, (x > y), x >= y};
    if (holds[static_cast<size_t>(comparison)])
      mask[index / 8] |= std::byte{1} << index % 8;
  }
}

float toWhole(float x, Rounding rounding) {
  switch (rounding) {
  case Rounding::RINT:
    return std::nearbyint(x);
  case Rounding::FLOOR:
    return std::floor(x);
  case Rounding::CEIL:
    return std::ceil(x);
  case Rounding::TRUNC:
    break;
  }
  return std::trunc(x);
}

} // namespace

void applyToRow(Instruction instruction, DType dtype, std::byte *out,
                const std::byte *a, const std::byte *b, int64_t count) {
  if (instruction == Instruction::Move) {
    std::memmove(out, a, storageBytes(dtype, count));
  } else if (isFloat(dtype)) {
    std::vector<float> first = readFloats(a, dtype, count);
    std::vector<float> second = readFloats(b, dtype, count);
    for (int64_t index = 0; index < count; ++index)
      first[index] = applyTo(instruction, first[index], second[index]);
    F32Conversion::fromF32(dtype).run(out, bytesOf(first), count);
  } else {
    Ints first = readIntegers(a, dtype, count);
    Ints second = readIntegers(b, dtype, count);
    for (int64_t index = 0; index < count; ++index)
      storeElement(out, index, dtype,
                   applyTo(instruction, first[index], second[index]));
  }
}

void compareRow(Comparison comparison, DType dtype, std::byte *mask,
                const std::byte *a, const std::byte *b, int64_t count) {
  if (isFloat(dtype))
    return compareAll(comparison, mask, readFloats(a, dtype, count),
                      readFloats(b, dtype, count));
  compareAll(comparison, mask, readIntegers(a, dtype, count),
             readIntegers(b, dtype, count));
}

void convertRow(DType from, DType to, Rounding rounding, std::byte *out,
                const std::byte *in, int64_t count) {
  if (!isFloat(from) && !isFloat(to)) {
    Ints integers = readIntegers(in, from, count);
    for (int64_t index = 0; index < count; ++index)
      storeElement(out, index, to,
                   std::clamp(integers[index], llvm::minIntN(storageBits(to)),
                              llvm::maxIntN(storageBits(to))));
    return;
  }
  std::vector<float> floats = readFloats(in, from, count);
  if (from == to || !isFloat(to))
    for (float &number : floats)
      number = toWhole(number, rounding);
  F32Conversion::fromF32(to).run(out, bytesOf(floats), count);
}

} // namespace opforge::pto
