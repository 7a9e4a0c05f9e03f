#include "opforge/kernels/move/Transposition.h"

#include "opforge/kernels/move/Tuning.h"
#include "opforge/kernels/simd/NarrowTargets.h"
#include "opforge/tiling/TileGrid.h"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "opforge/kernels/move/Transposition.cpp"
#include <hwy/foreach_target.h>

#include "opforge/kernels/move/Interleave-inl.h"
#include "opforge/kernels/move/Squares-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {
namespace {

/// How many of `count` lines, `stride` apart, share one set of the L1 cache.
int64_t linesPerSet(int64_t count, int64_t stride) {
  constexpr int64_t kSetPeriod = 4096;
  return count * std::min(stride & -stride, kSetPeriod) / kSetPeriod;
}

/// AMD's cores fetch many streams of whole lines sooner without prefetches.
bool fetchesLinesUnaided() {
#if HWY_TARGET == HWY_AVX2
  return __builtin_cpu_is("amd");
#else
  return false;
#endif
}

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
  constexpr int64_t kStepBytes = move_tuning::kFewWideColumns * kWidth;
  const bool isUnaided = kWidth == kLineBytes && fetchesLinesUnaided();
  const bool prefetches = !isUnaided && shape.traffic.prefetchesOutput &&
                          shape.inStride >= move_tuning::kScatteredStride;
  const int64_t columnsAtOnce =
      isUnaided && linesPerSet(move_tuning::kManyWideColumns, shape.inStride) <=
                       move_tuning::kCacheWays
          ? move_tuning::kManyWideColumns
          : move_tuning::kFewWideColumns;
  for (int64_t first = 0; first < shape.inputColumns; first += columnsAtOnce) {
    int64_t end = std::min(first + columnsAtOnce, shape.inputColumns);
    // The next columns are fetched one after another, as memory likes it.
    const std::byte *nextColumn = in + end * shape.inStride;
    int64_t fetched = 0;
    for (int64_t row = 0; row < shape.rows; ++row) {
      if (prefetches) {
        prefetchBytes<Cache::L2>(nextColumn + fetched, kStepBytes);
        prefetchBytes<Cache::L2>(
            out + (row + move_tuning::kWideRowsAhead) * shape.outStride +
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
    bool isWhole = Squares::fillsSquares(shape);
    if (isWhole && shape.inStride <= kLineBytes)
      return Squares::runCompact(matrices, shape);
    if (isWhole && shape.columns == Squares::kColumns &&
        !shape.traffic.prefetchesOutput) {
      for (int64_t matrix = 0; matrix < matrices.count; ++matrix)
        Squares::runNarrow(matrices.out + matrix * matrices.outStride,
                           matrices.in + matrix * matrices.inStride, shape);
      return;
    }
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

/// With strides that are powers of two, a square's lines evict each other
/// before the next square can use the rest of them. This works block by block,
/// through a dense copy of such a side, so that each of its lines is touched
/// once. Such a copy can also be streamed out.
template <int64_t kWidth>
class BlockTransposer {
public:
  BlockTransposer(const Rows &matrices, const Transposition &shape)
      : shape(shape) {
    // The direct loops write a window of rows at a time if the input is
    // compact, and otherwise a line of them.
    int64_t rowsAtOnce =
        (shape.inStride <= kLineBytes ? kWindowBytes : kLineBytes) / kWidth;
    int64_t columnsAtOnce = kVectorBytes / kWidth;
    copiesInput = shape.rows * kWidth >= kLineBytes &&
                  linesPerSet(std::min(shape.inputColumns, columnsAtOnce),
                              shape.inStride) > move_tuning::kCacheWays;
    // Lines that are streamed in part would be read from memory after all.
    streams = shape.traffic.stream &&
              shape.columns * kWidth >= 4 * kLineBytes &&
              (reinterpret_cast<uintptr_t>(matrices.out) | matrices.outStride |
               shape.outStride) %
                      kLineBytes ==
                  0;
    copiesOutput =
        streams || (shape.columns * kWidth >= kLineBytes &&
                    linesPerSet(std::min(shape.rows, rowsAtOnce),
                                shape.outStride) >= move_tuning::kCacheWays);
    bool needsPrefetches =
        shape.traffic.prefetchesInput && !fetchesLinesUnaided();
    readsBands =
        copiesOutput && !needsPrefetches && shape.inStride > kLineBytes;
  }

  bool pays() const { return copiesInput || copiesOutput; }

  HWY_NOINLINE void run(const Rows &matrices) const {
    // The side that is copied gets the long runs.
    constexpr int64_t kShortSide =
        std::max<int64_t>(kLargestSquare, kLineBytes / kWidth);
    int64_t across = std::min(copiesInput ? shape.columns : shape.rows,
                              readsBands || (copiesInput && copiesOutput)
                                  ? 2 * kLargestSquare
                                  : kShortSide);
    int64_t along = move_tuning::kCopiedBlockBytes / kWidth / across /
                    kLargestSquare * kLargestSquare;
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
  using Squares = SquareTransposer<hwy::UnsignedFromSize<kWidth>, kVectorBytes>;
  static constexpr int64_t kLargestSquare = 32;

  /// A last block that is less than a square overlaps the one before.
  static Range clip(Range range, int64_t size) {
    return Range{std::min(range.begin, size - kLargestSquare), range.end}
        .intersect({0, size});
  }

  HWY_INLINE void runBlock(const Rows &matrix, Range rows,
                           Range columns) const {
    alignas(kLineBytes) std::array<std::byte, move_tuning::kCopiedBlockBytes>
        input;
    alignas(kLineBytes) std::array<std::byte, move_tuning::kCopiedBlockBytes>
        output;
    Rows place =
        matrix.shifted(rows.begin * shape.outStride + columns.begin * kWidth,
                       columns.begin * shape.inStride + rows.begin * kWidth);
    Transposition block = shape;
    block.traffic = {.prefetchesInput =
                         !copiesInput && shape.traffic.prefetchesInput};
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
    const std::byte *in = copiesInput ? input.data() : place.in;
    if (readsBands && Squares::fillsSquares(block))
      Squares::runBands(output.data(), in, block);
    else
      transposeDirectly<kWidth>({copiesOutput ? output.data() : place.out, in},
                                block);
    if (streams) {
      bool isScanned = shape.inStride == block.rows * kWidth;
      for (int64_t row = 0; row < block.rows; ++row)
        shape.traffic.stream(place.out + row * shape.outStride,
                             output.data() + row * block.outStride,
                             block.outStride, place.in + row * block.outStride,
                             isScanned ? kLineBytes : 0);
    } else if (copiesOutput)
      writeRows<kWidth>({place.out, output.data(), shape.outStride,
                         block.outStride, block.rows},
                        block.outStride, ForwardReader());
  }

  Transposition shape;
  bool copiesInput;
  bool copiesOutput;
  bool readsBands;
  bool streams;
};

template <int64_t kWidth>
void transposeMatrices(const Rows &matrices, const Transposition &shape) {
  if constexpr (kWidth <= kMaxInterleavedBytes) {
    if (Interleaver<hwy::UnsignedFromSize<kWidth>>::tryRun(matrices, shape))
      return;
    if (BlockTransposer<kWidth> blocks(matrices, shape); blocks.pays())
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
