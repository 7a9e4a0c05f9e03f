// The part of an f32 image that a block of windows reads, laid out so that a
// tap of a window is at the window's offset plus the tap's, padding or not.
// Offsets are in bytes.

#ifndef OPFORGE_KERNELS_NN_BAND_H
#define OPFORGE_KERNELS_NN_BAND_H

#include "opforge/infershape/common/SlidingWindow.h"
#include "opforge/kernels/move/RowCopies.h"
#include "opforge/kernels/product/Cut.h"

namespace opforge {

/// At least `bytes`. Buffers that lie this far apart spread over all cache
/// sets.
inline int64_t toOddLines(int64_t bytes) {
  return (divideCeil(bytes, kLineBytes) | 1) * kLineBytes;
}

/// Some rows and columns of windows.
struct WindowBlock {
  Range rows;
  Range columns;

  int64_t size() const { return rows.size() * columns.size(); }
};

class Band {
public:
  struct Image {
    WindowAxis height;
    WindowAxis width;
    /// The elements of a pixel.
    int64_t lanes;
    /// How many planes a window reads, and the bytes from one to the next.
    int64_t planes = 1;
    int64_t planeStride = 0;
    /// Whether a tap of neighbouring windows must be neighbouring pixels. With
    /// a stride, a row is then copied as one phase after another.
    bool needsAdjacentWindows = false;
    /// Whether a block is read so often that it must stay in the cache.
    bool isReread = false;
  };

  struct Limits {
    /// What a block should read.
    int64_t bytes;
    int64_t leastWindows;
    int64_t mostWindows;
    /// What its copy must fit.
    int64_t mostScratchBytes;
  };

  /// Nothing if no block fits.
  static std::optional<Band> fit(const Image &image, const Limits &limits);

  /// Calls `visit(WindowBlock)`. A block has several rows only if it has all
  /// the columns of `whole`.
  void forEachBlock(const WindowBlock &whole, const auto &visit) const {
    opforge::forEachBlock(whole.rows, mostRows, 1, [&](Range rows) {
      opforge::forEachBlock(whole.columns, mostColumns, 1, [&](Range columns) {
        visit(WindowBlock{rows, columns});
      });
    });
  }

  /// Of a window, counted from its block's first.
  int64_t windowOffset(int64_t row, int64_t column) const {
    return row * image.height.stride * rowStride +
           column * image.width.stride / phases * pixelBytes();
  }
  /// Lists a block's windows, row by row.
  std::span<const int64_t> listWindows(const WindowBlock &block,
                                       std::byte *scratch) const;
  /// Those of one plane, row by row.
  Ints listTaps() const;

  /// 0 if the image is read where it is.
  int64_t scratchBytes() const {
    return isCopied ? image.planes * planeStride : 0;
  }
  /// Writes the padding of a block. That lasts for any number of `read` calls.
  void pad(const WindowBlock &block, float padding, std::byte *scratch) const;
  /// Gives the address of the block's first window, in the first of `planes`.
  const std::byte *read(const WindowBlock &block, const std::byte *data,
                        int64_t planes, std::byte *scratch) const;

  int64_t pixelBytes() const { return image.lanes * int64_t{sizeof(float)}; }

  Image image;
  /// Of a block.
  int64_t mostRows = 1;
  int64_t mostColumns = 1;
  /// Of what `read` gives.
  int64_t rowStride = 0;
  int64_t planeStride = 0;

private:
  explicit Band(const Image &image);
  double bytesUnder(int64_t rows, int64_t columns) const;

  int64_t phases;
  bool isCopied;
  MoveLoops moves = selectMoveLoops(sizeof(float));
};

} // namespace opforge

#endif // OPFORGE_KERNELS_NN_BAND_H
