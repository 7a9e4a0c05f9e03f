// Transpositions with a side of two to four elements, such as the channels of
// RGB pixels, which would leave most of a square empty. Included once for each
// Highway target.

#if defined(OPFORGE_KERNELS_MOVE_INTERLEAVE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPFORGE_KERNELS_MOVE_INTERLEAVE_INL_H
#undef OPFORGE_KERNELS_MOVE_INTERLEAVE_INL_H
#else
#define OPFORGE_KERNELS_MOVE_INTERLEAVE_INL_H
#endif

#include "opforge/kernels/move/Bytes-inl.h"
#include "opforge/kernels/move/Transposition.h"
#include "opforge/kernels/move/Tuning.h"

HWY_BEFORE_NAMESPACE();
namespace opforge::HWY_NAMESPACE {

template <typename Element>
class Interleaver {
public:
  /// False, with nothing done, for any other shape.
  static HWY_INLINE bool tryRun(const Rows &matrices,
                                const Transposition &shape) {
    if (shape.inputColumns != shape.columns) {
      bool widens = isInterleaved(shape.inputColumns) && shape.rows >= kCount &&
                    shape.columns * kWidth % kVectorBytes == 0;
      int64_t vectors = shape.columns * kWidth / kVectorBytes;
      if (widens)
        std::array{joinAndWiden<0>, joinAndWiden<1>,
                   joinAndWiden<2>}[vectors <= 2 ? vectors : 0](matrices,
                                                                shape);
      return widens;
    }
    bool joins = shape.outStride == shape.columns * kWidth &&
                 shape.rows >= kCount && isInterleaved(shape.columns);
    bool splits = shape.inStride == shape.rows * kWidth &&
                  shape.columns >= kCount && isInterleaved(shape.rows);
    if (joins)
      joinerOf(shape.columns)(matrices, shape.rows, shape.inStride);
    else if (splits)
      std::array{split<2>, split<3>, split<4>}[shape.rows - 2](
          matrices, shape.columns, shape.outStride);
    return joins || splits;
  }

private:
  static constexpr int64_t kWidth = sizeof(Element);
  static constexpr int64_t kCount = kVectorBytes / kWidth;
  using Tag = hn::FixedTag<Element, kCount>;

  /// Calls `visit(out, in, first)` for a vector of pixels at a time. The last
  /// overlaps the one before.
  template <typename Visitor>
  static HWY_INLINE void forEachVector(Rows matrices, int64_t pixels,
                                       Visitor visit) {
    for (int64_t matrix = 0; matrix < matrices.count; ++matrix) {
      std::byte *out = matrices.out + matrix * matrices.outStride;
      const std::byte *in = matrices.in + matrix * matrices.inStride;
      for (int64_t first = 0; first + kCount < pixels; first += kCount)
        visit(out, in, first * kWidth);
      visit(out, in, (pixels - kCount) * kWidth);
    }
  }

  template <int64_t kPlanes>
  static void join(const Rows &matrices, int64_t pixels, int64_t planeStride) {
    forEachVector(
        matrices, pixels,
        [=](std::byte *out, const std::byte *in, int64_t offset) HWY_ATTR {
          auto plane = [&](int64_t index) HWY_ATTR {
            return hn::BitCast(Tag(), loadBytes<kVectorBytes>(
                                          in + index * planeStride + offset));
          };
          auto *to = reinterpret_cast<Element *>(out + offset * kPlanes);
          if constexpr (kPlanes == 2)
            hn::StoreInterleaved2(plane(0), plane(1), Tag(), to);
          else if constexpr (kPlanes == 3)
            hn::StoreInterleaved3(plane(0), plane(1), plane(2), Tag(), to);
          else
            hn::StoreInterleaved4(plane(0), plane(1), plane(2), plane(3), Tag(),
                                  to);
        });
  }

  static auto joinerOf(int64_t planes) {
    return std::array{join<2>, join<3>, join<4>}[planes - 2];
  }

  /// For a few channels in a block of lanes. The pixels are joined in a buffer,
  /// and each is then the start of a vector of fill. A block has `kVectors`, or
  /// with 0 any number.
  template <int64_t kVectors>
  static void joinAndWiden(Rows matrices, Transposition shape) {
    constexpr int64_t kPixels = 8 * kCount;
    std::array<std::byte, 4 * kPixels * kWidth + kVectorBytes> joined{};
    const int64_t pixelBytes = shape.inputColumns * kWidth;
    const int64_t rowBytes =
        kVectors == 0 ? shape.columns * kWidth : kVectors * kVectorBytes;
    const auto isRead = hn::FirstN(ByteTag<kVectorBytes>(), pixelBytes);
    const auto fill = splat<kVectorBytes>(shape.pattern);
    for (int64_t matrix = 0; matrix < matrices.count; ++matrix) {
      for (int64_t next = 0; next < shape.rows; next += kPixels) {
        int64_t first = std::min(next, shape.rows - kCount);
        int64_t pixels = std::min(kPixels, shape.rows - first);
        Rows part = matrices.slice(matrix, 1).shifted(first * shape.outStride,
                                                      first * kWidth);
        joinerOf(shape.inputColumns)({joined.data(), part.in}, pixels,
                                     shape.inStride);
        HWY_UNROLL(4)
        for (int64_t pixel = 0; pixel < pixels; ++pixel) {
          std::byte *out = part.out + pixel * shape.outStride;
          hwy::Prefetch(out + move_tuning::kPixelsAheadBytes);
          auto channels =
              loadBytes<kVectorBytes>(joined.data() + pixel * pixelBytes);
          storeBytes(hn::IfThenElse(isRead, channels, fill), out);
          HWY_UNROLL(1)
          for (int64_t at = kVectorBytes; at < rowBytes; at += kVectorBytes)
            storeBytes(fill, out + at);
        }
      }
    }
  }

  template <int64_t kPlanes>
  static void split(const Rows &matrices, int64_t pixels, int64_t planeStride) {
    forEachVector(
        matrices, pixels,
        [=](std::byte *out, const std::byte *in, int64_t offset) HWY_ATTR {
          std::array<hn::Vec<Tag>, kPlanes> planes;
          const auto *from =
              reinterpret_cast<const Element *>(in + offset * kPlanes);
          if constexpr (kPlanes == 2)
            hn::LoadInterleaved2(Tag(), from, planes[0], planes[1]);
          else if constexpr (kPlanes == 3)
            hn::LoadInterleaved3(Tag(), from, planes[0], planes[1], planes[2]);
          else
            hn::LoadInterleaved4(Tag(), from, planes[0], planes[1], planes[2],
                                 planes[3]);
          for (int64_t index = 0; index < kPlanes; ++index)
            storeBytes(planes[index], out + index * planeStride + offset);
        });
  }
};

} // namespace opforge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // OPFORGE_KERNELS_MOVE_INTERLEAVE_INL_H
