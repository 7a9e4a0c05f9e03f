// The transforms of Winograd's F(2x2, 3x3), as Lavin and Gray give them. Each
// applies one small matrix down the columns and then along the rows. Included
// once for each Highway target.

#if defined(OPFORGE_KERNELS_PRODUCT_WINOGRAD_INL_H) ==                         \
    defined(HWY_TARGET_TOGGLE)
#ifdef OPFORGE_KERNELS_PRODUCT_WINOGRAD_INL_H
#undef OPFORGE_KERNELS_PRODUCT_WINOGRAD_INL_H
#else
#define OPFORGE_KERNELS_PRODUCT_WINOGRAD_INL_H
#endif

#include "opforge/kernels/product/ProductLoops.h"
#include "opforge/kernels/simd/Floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE::products {

template <typename D>
class WinogradTransforms {
public:
  static void ofInput(const WinogradInput &given, WinogradPoints points) {
    const WinogradInput in = given; // A copy, which the stores cannot alias.
    int64_t pixelBytes = in.c0 * kFloatBytes;
    for (int64_t tile : in.tiles) {
      const std::byte *block = in.data + tile;
      for (int64_t channel = 0; channel < in.channels;
           channel += in.c0, block += in.blockStride)
        for (int64_t lane = 0; lane < pixelBytes;
             lane += kBytes, points.data += kBytes)
          ofPixels(block + lane, in.rowStride, pixelBytes, points);
    }
  }

  static void ofFilter(const WinogradFilter &filter, int64_t row,
                       WinogradPoints points) {
    static constexpr std::array kRows{ofFilterRow<0>, ofFilterRow<1>,
                                      ofFilterRow<2>, ofFilterRow<3>};
    kRows[row](filter, points);
  }

  static bool ofOutput(WinogradPoints points, const WinogradOutput &given) {
    const WinogradOutput to = given;
    // Zero times a sum is a NaN unless the sum is finite.
    V probe = hn::Zero(D());
    for (int64_t row = 0; row < to.rows; row += 2)
      for (int64_t column = 0; column < to.columns; column += 2)
        for (int64_t vector = 0; vector < to.vectors;
             ++vector, points.data += kBytes)
          probe = hn::MulAdd(storeTile(points, to, row, column, vector),
                             hn::Zero(D()), probe);
    return hn::AllFalse(D(), hn::IsNaN(probe));
  }

private:
  using V = hn::Vec<D>;
  using Four = std::array<V, kWinogradSide>;
  static constexpr int64_t kBytes = hn::MaxLanes(D()) * kFloatBytes;

  static HWY_INLINE Four loadFour(const std::byte *from, int64_t stride) {
    return {loadFloats(D(), from), loadFloats(D(), from + stride),
            loadFloats(D(), from + 2 * stride),
            loadFloats(D(), from + 3 * stride)};
  }
  static HWY_INLINE void storeFour(const Four &four, std::byte *to,
                                   int64_t stride) {
    HWY_UNROLL(4)
    for (int64_t index = 0; index < kWinogradSide; ++index)
      storeBytes(four[index], to + index * stride);
  }

  static HWY_INLINE Four spreadPixels(const Four &d) {
    return {hn::Sub(d[0], d[2]), hn::Add(d[1], d[2]), hn::Sub(d[2], d[1]),
            hn::Sub(d[1], d[3])};
  }
  static HWY_INLINE Four spreadTaps(V first, V middle, V last) {
    V half = hn::Set(D(), 0.5F);
    V ends = hn::Mul(hn::Add(first, last), half);
    return {first, hn::MulAdd(middle, half, ends),
            hn::NegMulAdd(middle, half, ends), last};
  }
  static HWY_INLINE std::array<V, 2> gatherPoints(const Four &m) {
    return {hn::Add(hn::Add(m[0], m[1]), m[2]),
            hn::Sub(hn::Sub(m[1], m[2]), m[3])};
  }

  static HWY_INLINE void ofPixels(const std::byte *first, int64_t rowStride,
                                  int64_t pixelStride, WinogradPoints points) {
    std::array<Four, kWinogradSide> columns;
    HWY_UNROLL(4)
    for (int64_t column = 0; column < kWinogradSide; ++column)
      columns[column] =
          spreadPixels(loadFour(first + column * pixelStride, rowStride));
    HWY_UNROLL(4)
    for (int64_t row = 0; row < kWinogradSide; ++row)
      storeFour(spreadPixels({columns[0][row], columns[1][row], columns[2][row],
                              columns[3][row]}),
                points.data + row * kWinogradSide * points.stride,
                points.stride);
  }

  template <size_t kRow>
  static void ofFilterRow(const WinogradFilter &given, WinogradPoints points) {
    const WinogradFilter filter = given;
    int64_t channelBytes = filter.c0 * kFloatBytes;
    int64_t tapBytes = filter.c0 * channelBytes;
    auto down = [&](const std::byte *top) HWY_ATTR {
      return spreadTaps(loadFloats(D(), top),
                        loadFloats(D(), top + 3 * tapBytes),
                        loadFloats(D(), top + 6 * tapBytes))[kRow];
    };
    const std::byte *block = filter.data;
    for (int64_t channel = 0; channel < filter.channels;
         channel += filter.c0, block += 9 * tapBytes)
      for (int64_t lane = 0; lane < tapBytes; lane += channelBytes)
        for (int64_t vector = 0; vector < filter.vectors;
             ++vector, points.data += kBytes) {
          const std::byte *first = block + lane + vector * filter.vectorStride;
          storeFour(spreadTaps(down(first), down(first + tapBytes),
                               down(first + 2 * tapBytes)),
                    points.data, points.stride);
        }
  }

  /// Returns the total of the sums that it stored.
  static HWY_INLINE V storeTile(WinogradPoints points, const WinogradOutput &to,
                                int64_t row, int64_t column, int64_t vector) {
    std::array<std::array<V, 2>, kWinogradSide> columns;
    HWY_UNROLL(4)
    for (int64_t index = 0; index < kWinogradSide; ++index)
      columns[index] = gatherPoints(loadFour(
          points.data + index * points.stride, kWinogradSide * points.stride));
    V bias = hn::LoadU(D(), to.bias + vector * hn::MaxLanes(D()));
    V total = hn::Zero(D());
    HWY_UNROLL(4)
    for (int64_t pixel = 0; pixel < 4; ++pixel) {
      int64_t down = pixel / 2;
      int64_t across = pixel % 2;
      if (row + down == to.rows || column + across == to.columns)
        continue;
      V sum = gatherPoints({columns[0][down], columns[1][down],
                            columns[2][down], columns[3][down]})[across];
      total = hn::Add(total, sum);
      sum = hn::Add(sum, bias);
      int64_t offset = (row + down) * to.out.rowStride +
                       (column + across) * to.pixelStride +
                       vector * to.out.vectorStride;
      if (to.finish.residual)
        sum = hn::Add(sum, loadFloats(D(), to.finish.residual + offset));
      storeBytes(clampTo(sum, to.finish.least, to.finish.most),
                 to.out.data + offset);
    }
    return total;
  }
};

} // namespace opforge::HWY_NAMESPACE::products
HWY_AFTER_NAMESPACE();

#endif // OPFORGE_KERNELS_PRODUCT_WINOGRAD_INL_H
