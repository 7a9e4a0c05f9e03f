// Runs the gathers. A strip of indices is checked and widened once, and then
// serves every row of the tile.

#include "opforge/tiling/ops/index/Gather.h"

#include "opforge/kernels/index/Gather.h"
#include "opforge/kernels/index/Picks.h"
#include "opforge/kernels/index/Tuning.h"
#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/simd/Unaligned.h"

#include <atomic>
#include <cstring>

namespace opforge {
namespace {

/// Pieces of `bytes` each, to be copied from `in + position * stride` to
/// consecutive places, `stride` apart, in `out`.
struct Pieces {
  std::span<const int64_t> positions;
  int64_t bytes;
  int64_t stride;
};

using PieceCopier = void (*)(std::byte *out, const std::byte *in, Pieces);

/// For pieces that are `kBytes` long and as far apart.
template <int64_t kBytes>
void copyElements(std::byte *out, const std::byte *in, Pieces pieces) {
#pragma GCC unroll 4
  for (int64_t position : pieces.positions) {
    std::memcpy(out, in + position * kBytes, kBytes);
    out += kBytes;
  }
}

/// For pieces of up to twice `kBytes`, as two copies that may overlap.
template <int64_t kBytes>
void copyShortRows(std::byte *out, const std::byte *in, Pieces pieces) {
  int64_t last = pieces.bytes - kBytes;
  for (int64_t position : pieces.positions) {
    const std::byte *from = in + position * pieces.stride;
    std::memcpy(out, from, kBytes);
    std::memcpy(out + last, from + last, kBytes);
    out += pieces.stride;
  }
}

void copyLongRows(std::byte *out, const std::byte *in, Pieces pieces) {
  for (int64_t position : pieces.positions) {
    std::memcpy(out, in + position * pieces.stride, pieces.bytes);
    out += pieces.stride;
  }
}

template <int64_t kBytes = 1>
PieceCopier selectCopier(int64_t bytes, int64_t stride) {
  if constexpr (kBytes == index_tuning::kLongRowBytes) {
    return copyLongRows;
  } else {
    if (bytes >= 2 * kBytes)
      return selectCopier<2 * kBytes>(bytes, stride);
    return stride == kBytes ? copyElements<kBytes> : copyShortRows<kBytes>;
  }
}

class GatherKernel : public Kernel, public GathersBoxes {
public:
  explicit GatherKernel(const Plan &plan)
      : Kernel(plan), loops(plan.loops.get<IndexLoops>()), sizes(loops.sizes) {}

  Status run(const KernelArgs &args) const override {
    std::atomic<bool> areValid = true;
    forEachTile(args, [&](size_t, const Box &box) {
      if (!gatherTile(args, box))
        areValid = false;
    });
    return areValid ? Status() : describeFirstBadIndex(args.inputs[1]);
  }

  bool gatherTile(const KernelArgs &args, const Box &box) const override {
    std::array<int64_t, index_tuning::kStripLength> buffer;
    for (int64_t batch = box[0].begin / sizes.outer;
         batch * sizes.outer < box[0].end; ++batch) {
      Range rows =
          box[0].intersect({batch * sizes.outer, (batch + 1) * sizes.outer});
      for (int64_t first = box[1].begin; first < box[1].end;
           first += index_tuning::kStripLength) {
        std::span positions = std::span(buffer).first(
            std::min(index_tuning::kStripLength, box[1].end - first));
        if (!readPositions(args.inputs[1], batch * sizes.count + first,
                           positions))
          return false;
        copyStrip(args, rows, first, positions, box[2]);
      }
    }
    return true;
  }

private:
  /// Counts the indices from the front. False if one is out of range.
  template <typename Index>
  bool readPositionsAs(const std::byte *indices, int64_t first,
                       std::span<int64_t> positions) const {
    int64_t size = sizes.size;
    int64_t wrap = loops.allowsNegative ? size : 0;
    // Its sign says whether any position is below 0 or above size - 1.
    uint64_t excess = 0;
    for (size_t at = 0; at < positions.size(); ++at) {
      auto index = loadAt<Index>(indices, first + at);
      int64_t position = index + ((int64_t{index} >> 63) & wrap);
      excess |= position | (size - 1 - static_cast<uint64_t>(position));
      positions[at] = position;
    }
    return excess >> 63 == 0;
  }

  bool readPositions(const std::byte *indices, int64_t first,
                     std::span<int64_t> positions) const {
    return loops.indexType == DType::I32
               ? readPositionsAs<int32_t>(indices, first, positions)
               : readPositionsAs<int64_t>(indices, first, positions);
  }

  void copyStrip(const KernelArgs &args, Range rows, int64_t first,
                 std::span<const int64_t> positions, Range columns) const {
    Pieces pieces{positions, columns.size() * width, sizes.inner * width};
    PieceCopier copy = selectCopier(pieces.bytes, pieces.stride);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      int64_t to = (row * sizes.count + first) * sizes.inner + columns.begin;
      int64_t from = row * sizes.size * sizes.inner + columns.begin;
      if (width == 0)
        copyNibbles(args, to, from, positions, columns.size());
      else
        copy(args.outputs[0] + to * width, args.inputs[0] + from * width,
             pieces);
    }
  }

  void copyNibbles(const KernelArgs &args, int64_t to, int64_t from,
                   std::span<const int64_t> positions, int64_t length) const {
    for (int64_t position : positions) {
      for (int64_t at = 0; at < length; ++at)
        storeElement(args.outputs[0], to + at, loops.dtype,
                     loadElement(args.inputs[0],
                                 from + position * sizes.inner + at,
                                 loops.dtype));
      to += sizes.inner;
    }
  }

  /// The first, so that the message does not depend on the threads.
  Error describeFirstBadIndex(const std::byte *indices) const {
    int64_t at = 0;
    for (int64_t position = 0; readPositions(indices, at, {&position, 1});)
      ++at;
    Ints place = coordinatesOf(at, loops.indexShape);
    Scalar index = decodeScalar(loadElement(indices, at, loops.indexType),
                                loops.indexType);
    return makeError("'indices' is {} at {}, expected {} to {} (axis {} of 'x' "
                     "has size {})",
                     toString(index), place,
                     loops.allowsNegative ? -sizes.size : 0, sizes.size - 1,
                     sizes.axis, sizes.size);
  }

  const IndexLoops &loops;
  const GatherSizes &sizes;
  /// 0 for the 4-bit types.
  int64_t width = storageBits(loops.dtype) / 8;
};

class PickKernel : public Kernel {
public:
  using Kernel::Kernel;

  Status run(const KernelArgs &args) const override {
    std::atomic<bool> areValid = true;
    forEachTile(args, [&](size_t, const Box &box) {
      if (!pickTile(args, box))
        areValid = false;
    });
    return areValid ? Status() : describeFirstBadPick(loops, args.inputs[1]);
  }

private:
  bool pickTile(const KernelArgs &args, const Box &box) const {
    int64_t skipped = box[1].begin * width;
    int64_t bytes = box[1].size() * width;
    int64_t stride = loops.picks.rowLength * width;
    PieceCopier copy = selectCopier(bytes, stride);
    return forEachStrip(loops, args.inputs[1], box[0],
                        [&](int64_t first, std::span<const int64_t> rows) {
                          copy(args.outputs[0] + first * stride + skipped,
                               args.inputs[0] + skipped, {rows, bytes, stride});
                        });
  }

  const PickLoops &loops = getPlan().loops.get<PickLoops>();
  int64_t width = storageBytes(loops.dtype, 1);
};

} // namespace

std::unique_ptr<Kernel> makePickKernel(const Plan &plan) {
  return std::make_unique<PickKernel>(plan);
}

std::unique_ptr<Kernel> makeGatherKernel(const Plan &plan) {
  return std::make_unique<GatherKernel>(plan);
}

} // namespace opforge
