#include "opforge/kernels/TransposeLoops.h"

#include "opforge/kernels/SimdTargets.h"
#include "opforge/tiling/TileGrid.h"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "opforge/kernels/TransposeLoops.cpp"
#include <hwy/foreach_target.h>

#include "opforge/kernels/Interleave-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {
namespace {

/// Each input column is a stream of its own, and there are more of them than
/// the hardware prefetches.
constexpr int64_t kPrefetchBytes = 2 * kLineBytes;
/// Nor does it follow short runs that lie this far apart.
constexpr int64_t kScatteredStride = 2048;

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
        for (int64_t nextRow = firstRow; nextRow < endRow; nextRow += kRows) {
          int64_t row = std::min(nextRow, shape.rows - rows);
          std::byte *to = out + row * shape.outStride + column * kWidth;
          if (shape.prefetches && row + kRowsAhead < shape.rows &&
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
        shape.prefetches || matrices.inStride >= kScatteredStride;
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

template <int64_t kWidth>
HWY_INLINE void moveElement(std::byte *out, const std::byte *in) {
  constexpr int64_t kBytes = std::min(kWidth, kVectorBytes);
  for (int64_t offset = 0; offset < kWidth; offset += kBytes)
    storeBytes(loadBytes<kBytes>(in + offset), out + offset);
}

/// One element at a time, a few columns at once so that both sides move whole
/// cache lines.
template <int64_t kWidth>
HWY_INLINE void transposeByElements(std::byte *out, const std::byte *in,
                                    const Transposition &shape) {
  constexpr int64_t kColumnsAtOnce = 8;
  constexpr int64_t kStepBytes = kColumnsAtOnce * kWidth;
  constexpr int64_t kRowsAhead = 4;
  const bool prefetches =
      shape.prefetches && shape.inStride >= kScatteredStride;
  for (int64_t first = 0; first < shape.inputColumns; first += kColumnsAtOnce) {
    int64_t end = std::min(first + kColumnsAtOnce, shape.inputColumns);
    // The next columns are fetched one after another, as memory likes it.
    const std::byte *nextColumn = in + end * shape.inStride;
    int64_t fetched = 0;
    for (int64_t row = 0; row < shape.rows; ++row) {
      if (prefetches) {
        prefetchBytes<Cache::L2>(nextColumn + fetched, kStepBytes);
        prefetchBytes<Cache::L2>(out + (row + kRowsAhead) * shape.outStride +
                                     first * kWidth,
                                 kStepBytes);
        fetched += kStepBytes;
        if (fetched >= shape.rows * kWidth) {
          nextColumn += shape.inStride;
          fetched = 0;
        }
      }
      for (int64_t column = first; column < end; ++column)
        moveElement<kWidth>(out + row * shape.outStride + column * kWidth,
                            in + column * shape.inStride + row * kWidth);
    }
  }
  if (shape.inputColumns < shape.columns)
    fillRows<std::min<int64_t>(kWidth, 8)>(
        {out + shape.inputColumns * kWidth, nullptr, shape.outStride, 0,
         shape.rows},
        (shape.columns - shape.inputColumns) * kWidth, shape.pattern);
}

template <int64_t kWidth>
HWY_NOINLINE void transposeDirectly(const Rows &given,
                                    const Transposition &givenShape) {
  // Copies, which the stores cannot alias.
  const Rows matrices = given;
  const Transposition shape = givenShape;
  if constexpr (kWidth < kWindowBytes) {
    using Squares =
        SquareTransposer<hwy::UnsignedFromSize<kWidth>, kVectorBytes>;
    if (shape.inStride <= kLineBytes && shape.rows >= Squares::kRows &&
        shape.columns >= Squares::kColumns &&
        shape.inputColumns == shape.columns)
      return Squares::runCompact(matrices, shape);
  }
  for (int64_t matrix = 0; matrix < matrices.count; ++matrix) {
    std::byte *out = matrices.out + matrix * matrices.outStride;
    const std::byte *in = matrices.in + matrix * matrices.inStride;
    if constexpr (kWidth < kWindowBytes) {
      using Element = hwy::UnsignedFromSize<kWidth>;
      if (shape.rows * kWidth >= kWindowBytes ||
          shape.inputEnd - in >=
              (shape.inputColumns - 1) * shape.inStride + kWindowBytes) {
        if (shape.columns * kWidth >= kVectorBytes)
          SquareTransposer<Element, kVectorBytes>::run(out, in, shape);
        else
          SquareTransposer<Element, kWindowBytes>::run(out, in, shape);
        continue;
      }
    }
    transposeByElements<kWidth>(out, in, shape);
  }
}

/// How many of `count` lines, `stride` apart, share one set of the L1 cache.
int64_t linesPerSet(int64_t count, int64_t stride) {
  constexpr int64_t kSetPeriod = 4096;
  return count * std::min(stride & -stride, kSetPeriod) / kSetPeriod;
}

/// With strides that are powers of two, a square's lines evict each other
/// before the next square can use the rest of them. This works block by block,
/// through a dense copy of such a side, so that each of its lines is touched
/// once.
template <int64_t kWidth>
class BlockTransposer {
public:
  explicit BlockTransposer(const Transposition &shape) : shape(shape) {
    constexpr int64_t kWays = 8;
    // The direct loops write a window of rows at a time if the input is
    // compact, and otherwise a line of them.
    int64_t rowsAtOnce =
        (shape.inStride <= kLineBytes ? kWindowBytes : kLineBytes) / kWidth;
    int64_t columnsAtOnce = kVectorBytes / kWidth;
    copiesInput = shape.rows * kWidth >= kLineBytes &&
                  linesPerSet(std::min(shape.inputColumns, columnsAtOnce),
                              shape.inStride) > kWays;
    copiesOutput =
        shape.columns * kWidth >= kLineBytes &&
        linesPerSet(std::min(shape.rows, rowsAtOnce), shape.outStride) >= kWays;
  }

  bool pays() const { return copiesInput || copiesOutput; }

  HWY_NOINLINE void run(const Rows &matrices) const {
    // The side that is copied gets the long runs.
    constexpr int64_t kShortSide =
        std::max<int64_t>(kLargestSquare, kLineBytes / kWidth);
    int64_t across =
        std::min(copiesInput ? shape.columns : shape.rows,
                 copiesInput && copiesOutput ? 2 * kLargestSquare : kShortSide);
    int64_t along =
        kBlockBytes / kWidth / across / kLargestSquare * kLargestSquare;
    for (int64_t matrix = 0; matrix < matrices.count; ++matrix) {
      Rows one = matrices.slice(matrix, 1);
      for (int64_t outer = 0;
           outer < (copiesInput ? shape.rows : shape.columns); outer += along)
        for (int64_t inner = 0;
             inner < (copiesInput ? shape.columns : shape.rows);
             inner += across) {
          Range rows{outer, outer + along};
          Range columns{inner, inner + across};
          if (!copiesInput)
            std::swap(rows, columns);
          runBlock(one, clip(rows, shape.rows), clip(columns, shape.columns));
        }
    }
  }

private:
  static constexpr int64_t kBlockBytes = 16384;
  static constexpr int64_t kLargestSquare = 32;

  /// A last block that is less than a square overlaps the one before.
  static Range clip(Range range, int64_t size) {
    return Range{std::min(range.begin, size - kLargestSquare), range.end}
        .intersect({0, size});
  }

  HWY_INLINE void runBlock(const Rows &matrix, Range rows,
                           Range columns) const {
    alignas(kLineBytes) std::array<std::byte, kBlockBytes> input;
    alignas(kLineBytes) std::array<std::byte, kBlockBytes> output;
    Rows place =
        matrix.shifted(rows.begin * shape.outStride + columns.begin * kWidth,
                       columns.begin * shape.inStride + rows.begin * kWidth);
    Transposition block = shape;
    block.prefetches = false;
    block.rows = rows.size();
    block.columns = columns.size();
    block.inputColumns = std::clamp<int64_t>(shape.inputColumns - columns.begin,
                                             0, block.columns);
    if (copiesInput) {
      block.inStride = block.rows * kWidth;
      block.inputEnd = input.data() + input.size();
      writeRows<kWidth>({input.data(), place.in, block.inStride, shape.inStride,
                         block.inputColumns},
                        block.inStride, ForwardReader());
    }
    if (copiesOutput)
      block.outStride = block.columns * kWidth;
    transposeDirectly<kWidth>({copiesOutput ? output.data() : place.out,
                               copiesInput ? input.data() : place.in},
                              block);
    if (copiesOutput)
      writeRows<kWidth>({place.out, output.data(), shape.outStride,
                         block.outStride, block.rows},
                        block.outStride, ForwardReader());
  }

  Transposition shape;
  bool copiesInput;
  bool copiesOutput;
};

template <int64_t kWidth>
void transposeMatrices(const Rows &matrices, const Transposition &shape) {
  if constexpr (kWidth <= kMaxInterleavedBytes) {
    if (Interleaver<hwy::UnsignedFromSize<kWidth>>::tryRun(matrices, shape))
      return;
    if (BlockTransposer<kWidth> blocks(shape); blocks.pays())
      return blocks.run(matrices);
  }
  transposeDirectly<kWidth>(matrices, shape);
}

TransposeLoop transposeLoop(int64_t elementBytes) {
  constexpr std::array kLoops{transposeMatrices<1>,
                              transposeMatrices<2>,
                              transposeMatrices<4>,
                              transposeMatrices<8>,
                              transposeMatrices<16>,
                              transposeMatrices<32>,
                              transposeMatrices<kMaxTransposedBytes>};
  return kLoops[std::countr_zero(static_cast<uint64_t>(elementBytes))];
}

} // namespace
} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opforge {

HWY_EXPORT(transposeLoop);

TransposeLoop selectTransposeLoop(int64_t elementBytes) {
  return HWY_DYNAMIC_DISPATCH(transposeLoop)(elementBytes);
}

} // namespace opforge
#endif
