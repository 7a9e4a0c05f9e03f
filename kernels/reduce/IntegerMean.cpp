// The loops of an integer mean, whose sums have 128 bits and so never wrap.

#include "opforge/kernels/reduce/Accumulation.h"
#include "opforge/kernels/reduce/Tuning.h"

#include <cstring>

namespace opforge {
namespace {

__extension__ using Sum = __int128;

/// What holds the sum of a block of terms.
template <typename T>
using BlockSum = std::conditional_t<(sizeof(T) < 8), int64_t, Sum>;

template <typename T>
T load(const std::byte *data, int64_t index) {
  T value;
  std::memcpy(&value, data + index * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
void store(T value, std::byte *data, int64_t index) {
  std::memcpy(data + index * sizeof(T), &value, sizeof(T));
}

void start(std::byte *sums, int64_t length) {
  std::memset(sums, 0, length * sizeof(Sum));
}

template <typename T>
void addColumns(std::byte *sums, TermRows rows) {
  for (int64_t first = 0; first < rows.count;
       first += reduce_tuning::kRowsAtOnce) {
    int64_t last = std::min(first + reduce_tuning::kRowsAtOnce, rows.count);
    for (int64_t index = 0; index < rows.length; ++index) {
      BlockSum<T> block = 0;
      for (int64_t row = first; row < last; ++row)
        block += load<T>(rows.data + row * rows.stride, index);
      store(load<Sum>(sums, index) + block, sums, index);
    }
  }
}

template <typename T>
void addRows(std::byte *sums, TermRows rows) {
  constexpr int64_t kBlock = 1 << 16;
  for (int64_t row = 0; row < rows.count; ++row) {
    const std::byte *in = rows.data + row * rows.stride;
    Sum sum = load<Sum>(sums, row);
    for (int64_t first = 0; first < rows.length; first += kBlock) {
      int64_t last = std::min(first + kBlock, rows.length);
      BlockSum<T> block = 0;
      for (int64_t index = first; index < last; ++index)
        block += load<T>(in, index);
      sum += block;
    }
    store(sum, sums, row);
  }
}

template <typename T>
void finish(std::byte *out, const std::byte *sums, int64_t length,
            int64_t terms, uint64_t /*flip*/) {
  for (int64_t index = 0; index < length; ++index) {
    Sum sum = load<Sum>(sums, index);
    // Dividing 128 bits is a library call.
    auto narrow = static_cast<int64_t>(sum);
    store(static_cast<T>(narrow == sum ? narrow / terms : sum / terms), out,
          index);
  }
}

template <typename T>
FoldLoops loopsOf() {
  return {start, addColumns<T>, addRows<T>, addColumns<Sum>, finish<T>};
}

template <typename T>
FoldLoops loopsOfWidth(DType dtype) {
  return kindOf(dtype) == DTypeKind::Signed
             ? loopsOf<T>()
             : loopsOf<std::make_unsigned_t<T>>();
}

} // namespace

FoldLoops selectIntegerMeanLoops(DType dtype) {
  switch (storageBits(dtype)) {
  case 8:
    return loopsOfWidth<int8_t>(dtype);
  case 16:
    return loopsOfWidth<int16_t>(dtype);
  case 32:
    return loopsOfWidth<int32_t>(dtype);
  default:
    return loopsOfWidth<int64_t>(dtype);
  }
}

} // namespace opforge
