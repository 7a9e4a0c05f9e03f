// Moves 4-bit elements one at a time. Maps that keep pairs together never come
// here: they are planned as maps of bytes.

#include "opforge/kernels/launch/Engines.h"

namespace opforge {
namespace {

struct NibbleMover {
  const MapPiece &piece;
  const Box &box;
  const std::byte *input;
  std::byte *output;
  uint64_t fill;

  /// `in` is absent where an outer axis is fill.
  void move(size_t axis, int64_t out, std::optional<int64_t> in) const {
    const MapAxis &mapAxis = piece.axes[axis];
    int64_t start = 0;
    for (const Segment &segment : mapAxis.segments) {
      Range part = box[axis].intersect({start, start + segment.length});
      for (int64_t index = part.begin; index < part.end; ++index) {
        int64_t to = out + index * mapAxis.outputStride;
        std::optional<int64_t> from;
        if (in && !segment.isFill)
          from = *in + segment.offset + (index - start) * segment.stride;
        if (axis + 1 < piece.axes.size())
          move(axis + 1, to, from);
        else
          storeElement(output, to, DType::UI4,
                       from ? loadElement(input, *from, DType::UI4) : fill);
      }
      start += segment.length;
    }
  }
};

class NibbleMoveKernel : public Kernel {
public:
  using Kernel::Kernel;

  Status run(const KernelArgs &args) const override {
    const auto &map = getPlan().loops.get<StridedMap>();
    uint64_t fill = map.fillInput
                        ? loadElement(args.inputs[*map.fillInput], 0, map.dtype)
                        : map.fillBits;
    forEachTile(args, [&](size_t index, const Box &box) {
      const MapPiece &piece = map.pieces[index];
      NibbleMover{piece, box, args.inputs[piece.input],
                  args.outputs[piece.output], piece.fillsZero ? 0 : fill}
          .move(0, piece.outputOffset, piece.inputOffset);
    });
    return {};
  }
};

} // namespace

std::unique_ptr<Kernel> makeNibbleMoveKernel(const Plan &plan) {
  return std::make_unique<NibbleMoveKernel>(plan);
}

} // namespace opforge
