// Multiplies a panel, a tile of registers at a time. Included once for each
// Highway target.

#if defined(OPFORGE_KERNELS_PRODUCT_PANEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPFORGE_KERNELS_PRODUCT_PANEL_INL_H
#undef OPFORGE_KERNELS_PRODUCT_PANEL_INL_H
#else
#define OPFORGE_KERNELS_PRODUCT_PANEL_INL_H
#endif

#include "opforge/kernels/product/ProductLoops.h"
#include "opforge/kernels/product/Tuning.h"
#include "opforge/kernels/simd/Floats-inl.h"
#include "opforge/registry/DType.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE::products {

using product_tuning::kTileRows;

/// The tiles of a panel share its lookahead, and fetch it while they compute.
class LookaheadShares {
public:
  static constexpr int64_t kTermsPerFetch = 2;

  LookaheadShares(const Lookahead &next, int64_t tiles, int64_t terms)
      : next(next), at(next.data) {
    int64_t fetches = std::max<int64_t>(terms / kTermsPerFetch, 1);
    int64_t tilesPerRun = std::max<int64_t>(tiles / next.count, 1);
    step = std::min(divideCeil(next.bytes, fetches * tilesPerRun), kLineBytes);
    shareBytes = step * fetches;
  }

  const std::byte *take() {
    if (run == next.count) {
      run = 0;
      at += shareBytes;
    }
    return at + run++ * next.stride;
  }

  /// From one fetch to the next.
  int64_t step;

private:
  Lookahead next;
  const std::byte *at;
  int64_t shareBytes;
  int64_t run = 0;
};

/// Has `vector` computed before any later load. Left alone, the compiler starts
/// with all the loads, and runs out of registers.
template <typename V>
HWY_INLINE void keepOrder([[maybe_unused]] V &vector) {
#if HWY_ARCH_X86 && HWY_TARGET != HWY_EMU128
  asm volatile("" : "+v"(vector.raw));
#endif
}

template <typename D, int64_t kRows, int64_t kVectors>
class SumTile {
public:
  static HWY_FLATTEN void multiplyTiles(const Panel &given, int64_t row,
                                        int64_t tiles,
                                        LookaheadShares &shares) {
    const Panel panel = given; // A copy, which the stores cannot alias.
    for (; tiles > 0; --tiles, row += kRows) {
      SumTile tile(panel, row);
      tile.addTerms(panel, shares.take(), shares.step);
      tile.store(panel, row);
    }
  }

private:
  using V = hn::Vec<D>;

  HWY_INLINE SumTile(const Panel &panel, int64_t firstRow) {
    forEachSum([&](V &sum, int64_t row, int64_t vector) HWY_ATTR {
      rows[row] = panel.left.data + panel.left.rows[firstRow + row];
      sum = hn::LoadU(D(), panel.start + vector * hn::MaxLanes(D()));
    });
  }

  HWY_INLINE void forEachSum(const auto &visit) {
    HWY_UNROLL(kTileRows)
    for (int64_t row = 0; row < kRows; ++row) {
      HWY_UNROLL(4)
      for (int64_t vector = 0; vector < kVectors; ++vector)
        visit(sums[row][vector], row, vector);
    }
  }

  HWY_INLINE void addTerm(int64_t term, const std::byte *right,
                          int64_t vectorStride) {
    std::array<V, kVectors> weights;
    HWY_UNROLL(4)
    for (int64_t vector = 0; vector < kVectors; ++vector)
      weights[vector] = loadFloats(D(), right + vector * vectorStride);
    HWY_UNROLL(kTileRows)
    for (int64_t row = 0; row < kRows; ++row) {
      V factor = broadcastFloat(D(), rows[row] + term);
      HWY_UNROLL(4)
      for (int64_t vector = 0; vector < kVectors; ++vector) {
        sums[row][vector] =
            hn::MulAdd(factor, weights[vector], sums[row][vector]);
        keepOrder(sums[row][vector]);
      }
    }
  }

  HWY_INLINE void addTerms(const Panel &panel, const std::byte *ahead,
                           int64_t aheadStep) {
    auto [right, termStride, vectorStride] = panel.right;
    std::span terms = panel.left.terms;
    const int64_t *term = terms.data();
    HWY_UNROLL(1)
    for (const int64_t *end = term + terms.size() / 2 * 2; term != end;
         term += 2, right += 2 * termStride, ahead += aheadStep) {
      prefetchBytes<Cache::L2>(ahead, 1);
      addTerm(term[0], right, vectorStride);
      addTerm(term[1], right + termStride, vectorStride);
    }
    if (terms.size() % 2 != 0)
      addTerm(*term, right, vectorStride);
  }

  HWY_INLINE void store(const Panel &panel, int64_t firstRow) {
    auto [out, rowStride, vectorStride] = panel.out;
    int64_t first = firstRow * rowStride;
    auto add = [&](const std::byte *others) __attribute__((
                   always_inline)) HWY_ATTR {
      forEachSum([&](V &sum, int64_t row, int64_t vector) HWY_ATTR {
        sum = hn::Add(sum, loadFloats(D(), others + first + row * rowStride +
                                               vector * vectorStride));
      });
    };
    if (panel.addsToOut)
      add(out);
    if (panel.finish.residual)
      add(panel.finish.residual);
    if (panel.finish.clamps())
      forEachSum([&](V &sum, int64_t, int64_t) HWY_ATTR {
        sum = clampTo(sum, panel.finish.least, panel.finish.most);
      });
    forEachSum([&](V &sum, int64_t row, int64_t vector) HWY_ATTR {
      storeBytes(sum, out + first + row * rowStride + vector * vectorStride);
    });
  }

  std::array<const std::byte *, kRows> rows;
  std::array<std::array<V, kVectors>, kRows> sums;
};

/// Only AVX-512 has the registers for four.
template <typename D>
constexpr int64_t kPanelVectors = hn::MaxLanes(D()) == 16 ? 4 : 2;

template <typename D>
void multiplyPanel(const Panel &panel) {
  constexpr int64_t kVectors = kPanelVectors<D>;
  static constexpr auto kLoops =
      []<int64_t... kShape>(std::integer_sequence<int64_t, kShape...>) {
        return std::array{SumTile<D, kShape / kVectors + 1,
                                  kShape % kVectors + 1>::multiplyTiles...};
      }(std::make_integer_sequence<int64_t, kTileRows * kVectors>());
  auto loopFor = [&](int64_t height) {
    return kLoops[(height - 1) * kVectors + panel.vectors - 1];
  };
  // Tiles are about equal, since a short one would wait for its own sums.
  int64_t rows = std::ssize(panel.left.rows);
  int64_t tiles = divideCeil(rows, kTileRows);
  auto [height, taller] = std::div(rows, tiles);
  LookaheadShares shares(panel.next, tiles, std::ssize(panel.left.terms));
  if (taller > 0)
    loopFor(height + 1)(panel, 0, taller, shares);
  loopFor(height)(panel, taller * (height + 1), tiles - taller, shares);
}

} // namespace opforge::HWY_NAMESPACE::products
HWY_AFTER_NAMESPACE();

#endif // OPFORGE_KERNELS_PRODUCT_PANEL_INL_H
