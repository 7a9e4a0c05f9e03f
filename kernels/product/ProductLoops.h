// The inner loops of f32 convolutions and matrix products. Strides and offsets
// are in bytes.

#ifndef OPFORGE_KERNELS_PRODUCT_PRODUCTLOOPS_H
#define OPFORGE_KERNELS_PRODUCT_PRODUCTLOOPS_H

#include "opforge/kernels/simd/Unaligned.h"

#include <cmath>
#include <span>

namespace opforge {

/// No panel is wider.
constexpr int64_t kMostPanelColumns = 64;

/// What happens to a complete sum before it leaves its register.
struct Finish {
  /// Added first, if there is one. It is laid out as the result is.
  const std::byte *residual = nullptr;
  float least = -INFINITY;
  float most = INFINITY;

  bool clamps() const { return least != -INFINITY || most != INFINITY; }
  /// For the results that start this much further along.
  Finish shifted(int64_t bytes) const {
    return {residual ? residual + bytes : nullptr, least, most};
  }
};

/// A left operand, whose element (r, t) is at `data + rows[r] + terms[t]`. So
/// it may be a matrix, its transpose, or the windows on an image.
struct LeftRows {
  const std::byte *data;
  std::span<const int64_t> rows;
  std::span<const int64_t> terms;
};

/// Rows that are a few vectors wide.
template <typename Byte>
struct VectorRows {
  Byte *data;
  int64_t rowStride;
  int64_t vectorStride;
};

/// Memory that the next step will need: `count` runs of `bytes`.
struct Lookahead {
  const std::byte *data = nullptr;
  int64_t bytes = 0;
  int64_t count = 1;
  int64_t stride = 0;
};

/// The product of some rows with a few vectors of columns.
struct Panel {
  LeftRows left;
  /// A row for each term.
  VectorRows<const std::byte> right;
  VectorRows<std::byte> out;
  int64_t vectors;
  /// What each column's sum starts from.
  const float *start;
  /// Whether `out` holds the sums of earlier terms.
  bool addsToOut = false;
  Finish finish;
  Lookahead next;
};

// Winograd's F(2x2, 3x3) gives a 2x2 tile of results from 16 products, where
// the definition takes 36. Each of its 16 points is a matrix product over the
// channels, between transforms that only add, subtract and halve.
constexpr int64_t kWinogradSide = 4;
constexpr int64_t kWinogradPoints = kWinogradSide * kWinogradSide;

/// A dense matrix for each point.
struct WinogradPoints {
  std::byte *data;
  int64_t stride;
};

/// The 4x4 pixels under each tile, in an image with blocks of `c0` channels.
struct WinogradInput {
  const std::byte *data;
  std::span<const int64_t> tiles;
  int64_t rowStride;
  int64_t blockStride;
  int64_t channels;
  int64_t c0;
};

/// A panel of a 3x3 filter in N1C1HWC0N0.
struct WinogradFilter {
  const std::byte *data;
  int64_t vectorStride;
  int64_t vectors;
  int64_t channels;
  int64_t c0;
};

/// The pixels of a panel that some rows of tiles cover.
struct WinogradOutput {
  VectorRows<std::byte> out;
  int64_t pixelStride;
  int64_t vectors;
  int64_t rows;
  int64_t columns;
  const float *bias;
  Finish finish;
};

struct ProductLoops {
  /// In a vector.
  int64_t lanes;
  /// In a whole panel.
  int64_t vectors;
  void (*multiply)(const Panel &);
  /// To [tiles, channels].
  void (*transformInput)(const WinogradInput &, WinogradPoints);
  /// To [channels, columns], for the four points of one row.
  void (*transformFilter)(const WinogradFilter &, int64_t row, WinogradPoints);
  /// From [tiles, columns]. False if a sum is not finite.
  bool (*transformOutput)(WinogradPoints, const WinogradOutput &);

  int64_t panelColumns() const { return lanes * vectors; }
};

constexpr bool hasProductLoops(int64_t c0) { return c0 == 8 || c0 == 16; }
/// For columns in blocks of `c0`, with the best instruction set that this CPU
/// has.
ProductLoops selectProductLoops(int64_t c0);

} // namespace opforge

#endif // OPFORGE_KERNELS_PRODUCT_PRODUCTLOOPS_H
