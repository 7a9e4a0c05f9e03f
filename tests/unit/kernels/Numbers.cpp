#include "kernels/Numbers.h"

#include <cmath>

namespace opforge::test {

uint64_t roundedBits(const Scalar &value, DType dtype) {
  if (Result<uint64_t> bits = encodeScalar(value, dtype); bits.ok())
    return *bits;
  // It is above the largest number, and may yet round down to it.
  double number = toDouble(value);
  if (Result<uint64_t> half = encodeScalar(number / 2, dtype); half.ok()) {
    Result<uint64_t> bits =
        encodeScalar(2 * toDouble(decodeScalar(*half, dtype)), dtype);
    if (bits.ok())
      return *bits;
  }
  return *encodeScalar(
      std::copysign(dtype == F8E4M3FN ? NAN : INFINITY, number), dtype);
}

HostTensor edgeValues(DType dtype, Random &random) {
  uint64_t top = uint64_t{1} << (storageBits(dtype) - 1);
  std::vector<uint64_t> pool{0,
                             1,
                             2,
                             3,
                             7,
                             top,
                             top + 1,
                             top - 1,
                             ~uint64_t{0},
                             ~uint64_t{1},
                             ~uint64_t{6}};
  if (kindOf(dtype) == DTypeKind::Float)
    for (double value : {0.3, 0.5, 1.0, 1.5, 2.5, 7.0, 0x1p23 + 1, 0x1p52 - 0.5,
                         1e30, double{INFINITY}})
      pool.insert(pool.end(),
                  {roundedBits(value, dtype), roundedBits(-value, dtype)});
  for (int extra = 0; extra < 4; ++extra)
    pool.push_back(random.bits());
  HostTensor result = HostTensor::zeros(dtype, {std::ssize(pool)});
  for (int64_t index = 0; index < result.size(); ++index)
    result.set(index, dtype == I1 ? pool[index] % 2 : pool[index]);
  return result;
}

testing::AssertionResult sameNumbers(HostTensor actual,
                                     const HostTensor &expected) {
  if (actual.bytes.size() != expected.bytes.size() ||
      actual.bytes == expected.bytes)
    return sameBits(actual, expected);
  auto isNaN = [](const HostTensor &tensor, int64_t index) {
    return std::isnan(
        toDouble(decodeScalar(tensor.get(index), tensor.desc.dtype)));
  };
  for (int64_t index = 0, count = actual.size(); index < count; ++index)
    if (actual.get(index) != expected.get(index) && isNaN(actual, index) &&
        isNaN(expected, index))
      actual.set(index, expected.get(index));
  return sameBits(actual, expected);
}

int64_t broadcastOffset(const Ints &position, const Ints &sizes) {
  int64_t index = 0;
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    index =
        index * sizes[axis] +
        (sizes[axis] == 1 ? 0
                          : position[position.size() - sizes.size() + axis]);
  return index;
}

} // namespace opforge::test
