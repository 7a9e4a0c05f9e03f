// Transposing squares in registers. Included once for each Highway target.

#if defined(OPFORGE_KERNELS_SQUARES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPFORGE_KERNELS_SQUARES_INL_H
#undef OPFORGE_KERNELS_SQUARES_INL_H
#else
#define OPFORGE_KERNELS_SQUARES_INL_H
#endif

#include "opforge/kernels/Bytes-inl.h"
#include "opforge/kernels/TransposeLoops.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {

/// Each input column is a stream of its own, and there are more of them than
/// the hardware prefetches.
constexpr int64_t kPrefetchBytes = 2 * kLineBytes;
/// Nor does it follow short runs that lie this far apart.
constexpr int64_t kScatteredStride = 2048;

/// Past this many columns, a line of each is not enough.
constexpr int64_t kManyColumns = 96;

/// Memory serves a run far sooner than a line of each of many columns. So the
/// columns take turns to fetch one, as `turn` counts up.
HWY_INLINE void prefetchRuns(const std::byte *in, int64_t stride,
                             int64_t columns, uintptr_t turn) {
  constexpr int64_t kRunLines = 8;
  for (auto column = static_cast<int64_t>(turn % kRunLines); column < columns;
       column += kRunLines)
    prefetchBytes<Cache::L2>(in + column * stride + 2 * kPrefetchBytes,
                             kRunLines * kLineBytes);
}

/// Transposes squares of one window a side in registers. A vector of two
/// windows takes two squares side by side, so that each store is a whole vector
/// of one output row.
template <typename Element, int64_t kBytes>
class SquareTransposer {
public:
  static constexpr int64_t kWidth = sizeof(Element);
  static constexpr int64_t kRows = kWindowBytes / kWidth;
  static constexpr int64_t kColumns = kBytes / kWidth;

  /// Requires at least kColumns columns, unless kBytes is one window.
  static HWY_INLINE void run(std::byte *out, const std::byte *in,
                             const Transposition &shape) {
    // All squares of a cache line of each input column are done before moving
    // on to other columns.
    constexpr int64_t kRowsPerLine = kLineBytes / kWidth;
    int64_t rows = std::min(kRows, shape.rows);
    for (int64_t firstRow = 0; firstRow < shape.rows;
         firstRow += kRowsPerLine) {
      int64_t endRow = std::min(firstRow + kRowsPerLine, shape.rows);
      for (int64_t next = 0; next < shape.columns; next += kColumns) {
        // The last square on either axis overlaps the one before.
        int64_t column =
            std::max<int64_t>(0, std::min(next, shape.columns - kColumns));
        int64_t loaded =
            std::clamp<int64_t>(shape.inputColumns - column, 0, kColumns);
        const std::byte *from = in + column * shape.inStride;
        if (shape.inStride > kLineBytes)
          for (int64_t index = 0; index < loaded; ++index)
            hwy::Prefetch(from + index * shape.inStride + firstRow * kWidth +
                          kPrefetchBytes);
        if (shape.traffic.prefetchesInput &&
            shape.inputColumns > kManyColumns && shape.inStride > kLineBytes)
          prefetchRuns(from + firstRow * kWidth, shape.inStride, loaded,
                       reinterpret_cast<uintptr_t>(in + firstRow * kWidth) /
                               kLineBytes -
                           column);
        for (int64_t nextRow = firstRow; nextRow < endRow; nextRow += kRows) {
          int64_t row = std::min(nextRow, shape.rows - rows);
          std::byte *to = out + row * shape.outStride + column * kWidth;
          if (shape.traffic.prefetchesOutput && row + kRowsAhead < shape.rows &&
              next * kWidth % kLineBytes == 0)
            prefetchLaterRows(to, shape.outStride);
          if (loaded == kColumns && rows == kRows)
            store</*kWhole=*/true>(transpose(load</*kWhole=*/true>(
                                       from + row * kWidth, shape, kColumns)),
                                   to, shape, kRows);
          else
            doPartialSquare(to, from + row * kWidth, shape, rows, loaded);
        }
      }
    }
  }

  /// For whole squares of an input that is compact, such as blocks of lanes or
  /// 3x3 filters. It is the output rows that lie far apart, so only one
  /// square's are written at a time: more of them would evict each other from
  /// the cache.
  static HWY_INLINE void runCompact(const Rows &matrices,
                                    const Transposition &shape) {
    int64_t batch = std::max<int64_t>(1, kStripColumns / shape.columns);
    for (int64_t first = 0; first < matrices.count; first += batch) {
      Rows some =
          matrices.slice(first, std::min(batch, matrices.count - first));
      for (int64_t strip = 0; strip < shape.columns; strip += kStripColumns)
        for (int64_t next = 0; next < shape.rows; next += kRows) {
          // A 3x3, 5x5 or 7x7 filter leaves one row over, which is cheaper to
          // gather.
          bool isLastRow = next + 1 == shape.rows;
          int64_t row = isLastRow ? next : std::min(next, shape.rows - kRows);
          Rows part = some.shifted(row * shape.outStride, row * kWidth);
          int64_t end = std::min(strip + kStripColumns, shape.columns);
          if (isLastRow)
            gatherRow(part, shape, strip, end);
          else
            runStrip(part, shape, strip, end);
        }
    }
  }

private:
  static constexpr int64_t kRowsAhead =
      std::max<int64_t>(16, kLineBytes / kWidth);
  static constexpr int64_t kStripSquares = 8;
  static constexpr int64_t kStripColumns = kStripSquares * kColumns;
  using Tag = hn::FixedTag<Element, kColumns>;
  using Square = std::array<hn::Vec<Tag>, kRows>;

  /// One line of each row of a square further down.
  static HWY_INLINE void prefetchLaterRows(const std::byte *out,
                                           int64_t stride) {
    for (int64_t row = 0; row < kRows; ++row)
      hwy::Prefetch(out + (kRowsAhead + row) * stride);
  }

  static HWY_INLINE void runStrip(const Rows &matrices,
                                  const Transposition &shape, int64_t begin,
                                  int64_t end) {
    const bool prefetches =
        shape.traffic.prefetchesOutput || matrices.inStride >= kScatteredStride;
    const int64_t inAhead = shape.columns > kStripColumns
                                ? kStripColumns * shape.inStride
                                : kStripSquares * matrices.inStride;
    for (int64_t matrix = 0; matrix < matrices.count; ++matrix) {
      for (int64_t next = begin; next < end; next += kColumns) {
        int64_t column = std::min(next, shape.columns - kColumns);
        const std::byte *in =
            matrices.in + matrix * matrices.inStride + column * shape.inStride;
        std::byte *out =
            matrices.out + matrix * matrices.outStride + column * kWidth;
        if (prefetches)
          prefetchBytes(in + inAhead, kColumns * shape.inStride);
        store</*kWhole=*/true>(
            transpose(load</*kWhole=*/true>(in, shape, kColumns)), out, shape,
            kRows);
      }
    }
  }

  static HWY_INLINE void gatherRow(const Rows &matrices,
                                   const Transposition &shape, int64_t begin,
                                   int64_t end) {
    for (int64_t matrix = 0; matrix < matrices.count; ++matrix) {
      for (int64_t next = begin; next < end; next += kColumns) {
        int64_t column = std::min(next, shape.columns - kColumns);
        std::byte *out =
            matrices.out + matrix * matrices.outStride + column * kWidth;
        const std::byte *in =
            matrices.in + matrix * matrices.inStride + column * shape.inStride;
        HWY_UNROLL(8)
        for (int64_t index = 0; index < kColumns; ++index)
          std::memcpy(out + index * kWidth, in + index * shape.inStride,
                      kWidth);
      }
    }
  }

  static HWY_INLINE void doPartialSquare(std::byte *out, const std::byte *in,
                                         const Transposition &shape,
                                         int64_t rows, int64_t loaded) {
    Square square;
    if (loaded == 0)
      square.fill(hn::BitCast(Tag(), splat<kBytes>(shape.pattern)));
    else
      square = transpose(load</*kWhole=*/false>(in, shape, loaded));
    store</*kWhole=*/false>(square, out, shape, rows);
  }

  template <bool kWhole>
  static HWY_INLINE Square load(const std::byte *in, const Transposition &shape,
                                int64_t loaded) {
    std::array<uint64_t, 2> fill{shape.pattern, shape.pattern};
    auto columnAt = [&](int64_t column) {
      return kWhole || column < loaded
                 ? in + column * shape.inStride
                 : reinterpret_cast<const std::byte *>(fill.data());
    };
    Square square;
    HWY_UNROLL(16)
    for (int64_t index = 0; index < kRows; ++index)
      square[index] = hn::BitCast(
          Tag(), loadWindows<kBytes>(columnAt(index), columnAt(index + kRows)));
    return square;
  }

  /// A perfect shuffle rotates the bits of an element's (vector, lane) number
  /// by one, so log2(kRows) of them swap the two.
  template <int64_t kDone = 1>
  static HWY_INLINE Square transpose(const Square &square) {
    if constexpr (kDone == kRows) {
      return square;
    } else {
      Square shuffled;
      HWY_UNROLL(8)
      for (int64_t index = 0; index < kRows / 2; ++index) {
        shuffled[2 * index] = hn::InterleaveLower(Tag(), square[index],
                                                  square[index + kRows / 2]);
        shuffled[2 * index + 1] = hn::InterleaveUpper(
            Tag(), square[index], square[index + kRows / 2]);
      }
      return transpose<2 * kDone>(shuffled);
    }
  }

  template <bool kWhole>
  static HWY_INLINE void store(const Square &square, std::byte *out,
                               const Transposition &shape, int64_t rows) {
    if (!kWhole && shape.columns < kColumns) {
      Square spilled = square;
      return writeRows<kWidth, kWindowBytes>(
          {out, reinterpret_cast<const std::byte *>(spilled.data()),
           shape.outStride, kBytes, rows},
          shape.columns * kWidth, ForwardReader());
    }
    HWY_UNROLL(16)
    for (int64_t row = 0; row < kRows; ++row)
      if (kWhole || row < rows)
        storeBytes(square[row], out + row * shape.outStride);
  }
};

} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // OPFORGE_KERNELS_SQUARES_INL_H
