// Runs search loops.

#include "opforge/tiling/ops/index/NonZero.h"

#include "opforge/kernels/index/Tuning.h"
#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/simd/Unaligned.h"

namespace opforge {
namespace {

using Found = std::array<int64_t, index_tuning::kStripLength>;

/// The bits of an element that make it other than zero: all but a float's sign.
uint64_t significantBits(DType dtype) {
  if (dtype == DType::ComplexF32)
    return 0x7FFFFFFF7FFFFFFF;
  return kindOf(dtype) == DTypeKind::Float
             ? ~(uint64_t{1} << (storageBits(dtype) - 1))
             : ~uint64_t{0};
}

template <typename Word>
int64_t countNonZero(const std::byte *x, Range range, Word mask) {
  int64_t count = 0;
#pragma omp simd reduction(+ : count)
  for (int64_t at = range.begin; at < range.end; ++at)
    count += (loadAt<Word>(x, at) & mask) != 0 ? 1 : 0;
  return count;
}

template <typename Word>
size_t findNonZero(const std::byte *x, Range strip, Word mask, Found &found) {
  size_t count = 0;
  for (int64_t at = strip.begin; at < strip.end; ++at) {
    found[count] = at;
    count += (loadAt<Word>(x, at) & mask) != 0 ? 1 : 0;
  }
  return count;
}

class NonZeroKernel : public Kernel {
public:
  using Kernel::Kernel;

  Status run(const KernelArgs &args) const override {
    forEachCore(args, [&](int64_t core, Range share) {
      storeAt<int64_t>(
          args.workspace, core, withWordOf(width, [&]<typename Word>(Word) {
            return countNonZero(args.inputs[0], share, static_cast<Word>(mask));
          }));
    });
    int64_t total = 0;
    for (int64_t core = 0; core < getPlan().blockDim(); ++core) {
      auto count = loadAt<int64_t>(args.workspace, core);
      storeAt<int64_t>(args.workspace, core, total);
      total += count;
    }
    forEachCore(args, [&](int64_t core, Range share) {
      list(args, share, loadAt<int64_t>(args.workspace, core), total);
    });
    args.dataDependentSizes[0] = total;
    return {};
  }

private:
  template <typename Visitor>
  void forEachCore(const KernelArgs &args, const Visitor &visit) const {
    const Plan &plan = getPlan();
    parallelFor(plan.blockDim(), args.threads, [&](int64_t begin, int64_t end) {
      for (int64_t core = begin; core < end; ++core) {
        const TileGrid &grid = plan.grids.front();
        visit(core, Range{plan.coreStarts[core] * grid.tile[0],
                          std::min(plan.coreStarts[core + 1] * grid.tile[0],
                                   grid.extents[0])});
      }
    });
  }

  /// Lists what `share` holds, as the entries from `next` on.
  void list(const KernelArgs &args, Range share, int64_t next,
            int64_t total) const {
    Found found;
    for (int64_t first = share.begin; first < share.end;
         first += index_tuning::kStripLength) {
      Range strip =
          share.intersect({first, first + index_tuning::kStripLength});
      size_t count = withWordOf(width, [&]<typename Word>(Word) {
        return findNonZero(args.inputs[0], strip, static_cast<Word>(mask),
                           found);
      });
      std::span places = std::span(found).first(count);
      if (loops.indexType == DType::I32)
        writeCoordinates<int32_t>(args.outputs[0], places, next, total);
      else
        writeCoordinates<int64_t>(args.outputs[0], places, next, total);
      next += std::ssize(places);
    }
  }

  /// Uses `places` up. Neighbours mostly share a coordinate, which saves its
  /// division.
  template <typename Index>
  void writeCoordinates(std::byte *y, std::span<int64_t> places, int64_t first,
                        int64_t total) const {
    int64_t rank = std::ssize(strides);
    int64_t step = loops.listsByAxis ? 1 : rank;
    for (int64_t axis = 0; axis < rank; ++axis) {
      int64_t to = first * step + (loops.listsByAxis ? axis * total : axis);
      int64_t stride = strides[axis];
      int64_t coordinate = 0;
      for (int64_t &place : places) {
        if (stride == 1)
          coordinate = place;
        else if (place < coordinate * stride ||
                 place >= (coordinate + 1) * stride)
          coordinate = place / stride;
        place -= coordinate * stride;
        storeAt<Index>(y, to, static_cast<Index>(coordinate));
        to += step;
      }
    }
  }

  const NonZeroLoops &loops = getPlan().loops.get<NonZeroLoops>();
  int64_t width = storageBytes(loops.dtype, 1);
  uint64_t mask = significantBits(loops.dtype);
  Ints strides = denseStrides(loops.sizes);
};

} // namespace

std::unique_ptr<Kernel> makeNonZeroKernel(const Plan &plan) {
  return std::make_unique<NonZeroKernel>(plan);
}

} // namespace opforge
