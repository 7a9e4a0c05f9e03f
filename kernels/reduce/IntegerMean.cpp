// The loops of an integer mean, whose sums have 128 bits and so never wrap.

#include "opforge/kernels/reduce/Accumulation.h"
#include "opforge/kernels/reduce/Tuning.h"
#include "opforge/kernels/simd/Unaligned.h"

#include <cstring>

namespace opforge {
namespace {

__extension__ using Sum = __int128;

/// What holds the sum of a block of terms.
template <typename T>
using BlockSum = std::conditional_t<(sizeof(T) < 8), int64_t, Sum>;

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
        block += loadAt<T>(rows.data + row * rows.stride, index);
      storeAt<Sum>(sums, index, loadAt<Sum>(sums, index) + block);
    }
  }
}

template <typename T>
void addRows(std::byte *sums, TermRows rows) {
  constexpr int64_t kBlock = 1 << 16;
  for (int64_t row = 0; row < rows.count; ++row) {
    const std::byte *in = rows.data + row * rows.stride;
    Sum sum = loadAt<Sum>(sums, row);
    for (int64_t first = 0; first < rows.length; first += kBlock) {
      int64_t last = std::min(first + kBlock, rows.length);
      BlockSum<T> block = 0;
      for (int64_t index = first; index < last; ++index)
        block += loadAt<T>(in, index);
      sum += block;
    }
    storeAt<Sum>(sums, row, sum);
  }
}

template <typename T>
void finish(std::byte *out, const std::byte *sums, int64_t length,
            int64_t terms, uint64_t /*flip*/) {
  for (int64_t index = 0; index < length; ++index) {
    Sum sum = loadAt<Sum>(sums, index);
    // Dividing 128 bits is a library call.
    auto narrow = static_cast<int64_t>(sum);
    storeAt<T>(out, index,
               static_cast<T>(narrow == sum ? narrow / terms : sum / terms));
  }
}

template <typename T>
FoldLoops loopsOf() {
  return {start, addColumns<T>, addRows<T>, addColumns<Sum>, finish<T>};
}

} // namespace

FoldLoops selectIntegerMeanLoops(DType dtype) {
  return withWordOf(storageBytes(dtype, 1), [&]<typename Word>(Word) {
    return kindOf(dtype) == DTypeKind::Signed
               ? loopsOf<std::make_signed_t<Word>>()
               : loopsOf<Word>();
  });
}

} // namespace opforge
