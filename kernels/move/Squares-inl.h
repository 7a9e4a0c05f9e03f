// Transposing squares in registers. Included once for each Highway target.

#if defined(OPFORGE_KERNELS_MOVE_SQUARES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPFORGE_KERNELS_MOVE_SQUARES_INL_H
#undef OPFORGE_KERNELS_MOVE_SQUARES_INL_H
#else
#define OPFORGE_KERNELS_MOVE_SQUARES_INL_H
#endif

#include "opforge/kernels/move/Bytes-inl.h"
#include "opforge/kernels/move/Transposition.h"
#include "opforge/kernels/move/Tuning.h"
#include "opforge/tiling/TileGrid.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {

/// Fetches what follows a line of each of `columns`. Each is a stream of its
/// own, and there are more of them than the hardware follows. `turn` counts up
/// with the lines, and down with the columns.
HWY_INLINE void prefetchColumns(const std::byte *in, const Transposition &shape,
                                int64_t columns, uintptr_t turn) {
  if (shape.inStride <= kLineBytes) {
    if (shape.traffic.prefetchesInput)
      for (int64_t at = 0; at < columns * shape.inStride; at += kLineBytes)
        prefetchNextPages(in + at);
    return;
  }
  for (int64_t column = 0; column < columns; ++column)
    hwy::Prefetch(in + column * shape.inStride +
                  move_tuning::kColumnAheadBytes);
  // Memory serves a run far sooner than a line of each of many columns, so they
  // take turns to fetch one.
  if (shape.traffic.prefetchesInput &&
      shape.inputColumns > move_tuning::kMostFollowedColumns)
    for (auto column = static_cast<int64_t>(turn % move_tuning::kRunLines);
         column < columns; column += move_tuning::kRunLines)
      prefetchBytes<Cache::L2>(in + column * shape.inStride +
                                   2 * move_tuning::kColumnAheadBytes,
                               move_tuning::kRunLines * kLineBytes);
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
      uintptr_t line =
          reinterpret_cast<uintptr_t>(in + firstRow * kWidth) / kLineBytes;
      int64_t endRow = std::min(firstRow + kRowsPerLine, shape.rows);
      for (int64_t next = 0; next < shape.columns; next += kColumns) {
        // The last square on either axis overlaps the one before.
        int64_t column =
            std::max<int64_t>(0, std::min(next, shape.columns - kColumns));
        int64_t loaded =
            std::clamp<int64_t>(shape.inputColumns - column, 0, kColumns);
        const std::byte *from = in + column * shape.inStride;
        prefetchColumns(from + firstRow * kWidth, shape, loaded, line - column);
        if (loaded == kColumns && endRow - firstRow == kRowsPerLine &&
            !shape.traffic.prefetchesOutput) {
          runLine(out + firstRow * shape.outStride + column * kWidth,
                  from + firstRow * kWidth, shape);
          continue;
        }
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

  /// For whole squares, and an output in the L1 cache. Each band of columns is
  /// read from end to end, so a line is used up before others can evict it.
  static HWY_NOINLINE void runBands(std::byte *out, const std::byte *in,
                                    const Transposition &given) {
    const Transposition shape = given; // A copy, which the stores cannot alias.
    for (int64_t nextColumn = 0; nextColumn < shape.columns;
         nextColumn += kColumns) {
      int64_t column = std::min(nextColumn, shape.columns - kColumns);
      const std::byte *from = in + column * shape.inStride;
      HWY_UNROLL(1)
      for (int64_t nextRow = 0; nextRow < shape.rows; nextRow += kRows) {
        int64_t row = std::min(nextRow, shape.rows - kRows);
        store</*kWhole=*/true>(transpose(load</*kWhole=*/true>(
                                   from + row * kWidth, shape, kColumns)),
                               out + row * shape.outStride + column * kWidth,
                               shape, kRows);
      }
    }
  }

  static bool fillsSquares(const Transposition &shape) {
    return shape.rows >= kRows && shape.columns >= kColumns &&
           shape.inputColumns == shape.columns;
  }

  /// For whole squares, and output rows of one vector, such as blocks of lanes.
  static HWY_NOINLINE void runNarrow(std::byte *out, const std::byte *in,
                                     const Transposition &given) {
    constexpr int64_t kSquaresPerLine = kLineBytes / kWindowBytes;
    constexpr int64_t kShare = kColumns / kSquaresPerLine;
    const Transposition shape = given; // A copy, which the stores cannot alias.
    for (int64_t row = 0, turn = 0; row < shape.rows;
         row += kRows, turn = (turn + 1) % kSquaresPerLine) {
      // The squares of a line each prefetch their share of the columns.
      HWY_UNROLL(8)
      for (int64_t column = 0; column < kShare; ++column)
        hwy::Prefetch(in + (turn * kShare + column) * shape.inStride +
                      row * kWidth + move_tuning::kColumnAheadBytes);
      int64_t first = std::min(row, shape.rows - kRows);
      store</*kWhole=*/true>(transpose(load</*kWhole=*/true>(
                                 in + first * kWidth, shape, kColumns)),
                             out + first * shape.outStride, shape, kRows);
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
        for (int64_t row = 0; row < shape.rows; row += kRows)
          runStrip(some, shape, row,
                   {strip, std::min(strip + kStripColumns, shape.columns)});
    }
  }

private:
  static constexpr int64_t kRowsAhead =
      std::max<int64_t>(16, kLineBytes / kWidth);
  static constexpr int64_t kStripColumns =
      move_tuning::kStripSquares * kColumns;
  using Tag = hn::FixedTag<Element, kColumns>;
  using Square = std::array<hn::Vec<Tag>, kRows>;

  /// The whole squares of one cache line of each column.
  static HWY_INLINE void runLine(std::byte *out, const std::byte *in,
                                 const Transposition &shape) {
    HWY_UNROLL(1)
    for (const std::byte *end = in + kLineBytes; in != end;
         in += kWindowBytes, out += kRows * shape.outStride)
      store</*kWhole=*/true>(
          transpose(load</*kWhole=*/true>(in, shape, kColumns)), out, shape,
          kRows);
  }

  /// One line of each row of a square further down.
  static HWY_INLINE void prefetchLaterRows(const std::byte *out,
                                           int64_t stride) {
    for (int64_t row = 0; row < kRows; ++row)
      hwy::Prefetch(out + (kRowsAhead + row) * stride);
  }

  /// Whole squares, prefetching `ahead` of each unless that is 0. Of those that
  /// store only their last row, the compiler drops most shuffles.
  template <bool kOnlyLastRow>
  static HWY_NOINLINE void runSquares(const Rows &given,
                                      const Transposition &givenShape,
                                      int64_t ahead) {
    // Copies, which the stores cannot alias.
    Rows squares = given;
    const Transposition shape = givenShape;
    for (; squares.count > 0; --squares.count) {
      if (ahead != 0)
        prefetchBytes(squares.in + ahead,
                      kOnlyLastRow ? kLineBytes : kColumns * kWindowBytes);
      Square square =
          transpose(load</*kWhole=*/true>(squares.in, shape, kColumns));
      if constexpr (kOnlyLastRow)
        storeBytes(square.back(), squares.out + (kRows - 1) * shape.outStride);
      else
        store</*kWhole=*/true>(square, squares.out, shape, kRows);
      squares.out += squares.outStride;
      squares.in += squares.inStride;
    }
  }

  /// The squares that hold `columns`, and the rows from `firstRow` on.
  static HWY_INLINE void runStrip(const Rows &matrices,
                                  const Transposition &shape, int64_t firstRow,
                                  Range columns) {
    // A 3x3, 5x5 or 7x7 filter leaves one row over.
    auto run =
        firstRow + 1 == shape.rows ? runSquares<true> : runSquares<false>;
    int64_t row = std::min(firstRow, shape.rows - kRows);
    auto at = [&](int64_t column) {
      column = std::min(column, shape.columns - kColumns);
      return matrices.shifted(row * shape.outStride + column * kWidth,
                              row * kWidth + column * shape.inStride);
    };
    // Each pass over a strip fetches its share of the next.
    int64_t ahead = 0;
    if (shape.traffic.prefetchesOutput ||
        matrices.inStride >= move_tuning::kScatteredStride)
      ahead =
          firstRow * kWidth * (kColumns - 1) +
          (shape.columns > kStripColumns ? kStripColumns * shape.inStride
                                         : matrices.count * matrices.inStride);
    int64_t column = columns.begin;
    if (matrices.count == 1) {
      Rows first = at(column);
      int64_t count = columns.size() / kColumns;
      run({first.out, first.in, kBytes, kColumns * shape.inStride, count},
          shape, ahead);
      column += count * kColumns;
    }
    for (; column < columns.end; column += kColumns)
      run(at(column), shape, ahead);
  }

  static HWY_INLINE void doPartialSquare(std::byte *out, const std::byte *in,
                                         const Transposition &shape,
                                         int64_t rows, int64_t loaded) {
    Square square;
    if (loaded == kColumns)
      square = transpose(load</*kWhole=*/true>(in, shape, loaded));
    else if (loaded == 0)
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

#endif // OPFORGE_KERNELS_MOVE_SQUARES_INL_H
