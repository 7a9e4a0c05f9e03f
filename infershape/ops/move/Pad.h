// The pad family's operands in one form, shared by its shape and tiling rules.

#ifndef OPFORGE_INFERSHAPE_OPS_MOVE_PAD_H
#define OPFORGE_INFERSHAPE_OPS_MOVE_PAD_H

#include "opforge/registry/OpContext.h"

namespace opforge {

enum class PadMode : uint8_t { Constant, Edge, Reflect, Symmetric, Circular };

struct AxisPadding {
  Dim low = 0;
  Dim high = 0;
};

struct Padding {
  PadMode mode = PadMode::Constant;
  /// Outermost axis first.
  std::vector<AxisPadding> axes;
  /// Whether the borders are made of what the crops leave, repeated as often as
  /// it takes.
  bool cropsThenRepeats = false;
};

/// The part of an axis of `size` that its crops leave.
inline Dim keptSize(Dim size, AxisPadding pad) {
  return size + min(pad.low, 0) + min(pad.high, 0);
}

/// For PadV3, PadV3Grad, Pad and MirrorPad, given the rank. Requires that
/// `paddings` has twice as many entries, if their number is known.
Padding readPaddings(const OpContext &op, size_t rank);

/// For ConstantPadNd, given the rank. Requires that `pad` covers no more axes.
Padding readPadAttr(const OpContext &op, size_t rank);

/// The bits of ConstantPadNd's fill. A value that no pad uses is not checked.
Result<uint64_t> readFillAttr(const OpContext &op);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_OPS_MOVE_PAD_H
