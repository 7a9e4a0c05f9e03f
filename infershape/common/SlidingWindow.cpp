#include "opforge/infershape/common/SlidingWindow.h"

namespace opforge {

/// Keeps the product of any two settings within 64 bits.
constexpr int64_t kLargestSetting = std::numeric_limits<int32_t>::max();

static Status checkEntries(std::string_view name, const Ints &list,
                           size_t count, int64_t least) {
  if (list.size() != count)
    return makeError("'{}' is {}, expected {} entries", name, list, count);
  for (int64_t entry : list)
    if (entry < least || entry > kLargestSetting)
      return makeError("'{}' has the entry {}, expected {} to {}", name, entry,
                       least, kLargestSetting);
  return {};
}

static Result<Ints> readList(const OpContext &op, std::string_view name,
                             size_t axes, int64_t least) {
  if (!op.hasAttr(name))
    return Ints(axes, least);
  Ints list = op.getInts(name);
  // CANN has entries for the batch and the channels too.
  if (list.size() == kFirstSpatialAxis + axes && list[0] == least &&
      list[1] == least)
    list.erase(list.begin(), list.begin() + kFirstSpatialAxis);
  OPFORGE_TRY(checkEntries(name, list, axes, least));
  return list;
}

Result<Ints> readSpatialList(const OpContext &op, std::string_view name,
                             size_t axes) {
  return readList(op, name, axes, 1);
}

OpDef &SlidingWindow::declare(OpDef &def) {
  return def.optionalAttr("strides", AttrKind::Ints)
      .optionalAttr("pads", AttrKind::Ints)
      .optionalAttr("dilations", AttrKind::Ints)
      .optionalAttr("auto_pad", AttrKind::String, std::string("NOTSET"))
      .oneOf({"NOTSET", "SAME_UPPER", "SAME_LOWER"});
}

Result<SlidingWindow> SlidingWindow::read(const OpContext &op, size_t axes) {
  SlidingWindow window;
  OPFORGE_ASSIGN(window.strides, readSpatialList(op, "strides", axes));
  OPFORGE_ASSIGN(window.dilations, readSpatialList(op, "dilations", axes));
  OPFORGE_ASSIGN(window.outputPadding, readList(op, "output_padding", axes, 0));
  if (op.hasAttr("output_shape")) {
    OPFORGE_ASSIGN(window.outputShape,
                   readSpatialList(op, "output_shape", axes));
  }
  window.pads = op.hasAttr("pads") ? op.getInts("pads") : Ints(2 * axes, 0);
  OPFORGE_TRY(checkEntries("pads", window.pads, 2 * axes, 0));

  const std::string &mode = op.getString("auto_pad");
  window.isSame = mode != "NOTSET";
  window.padsMoreAfter = mode == "SAME_UPPER";
  window.roundsUp = op.hasAttr("ceil_mode") && op.getBool("ceil_mode");
  if ((window.isSame || !window.outputShape.empty()) &&
      window.pads != Ints(2 * axes, 0))
    return makeError(
        "'pads' is {}, expected zeros, since '{}' decides the padding",
        window.pads, window.isSame ? "auto_pad" : "output_shape");
  return window;
}

/// Bounds what planning computes, also where a result's size does not show it.
static Status checkReach(size_t axis, Dim reach) {
  if ((reach <= int64_t{1} << kMaxElementsLog2).isRefuted())
    return makeError("axis {}: the windows span {}, expected at most 2^{}",
                     kFirstSpatialAxis + axis, reach, kMaxElementsLog2);
  return {};
}

Result<Dim> SlidingWindow::countWindows(const InferContext &ctx, size_t axis,
                                        Dim size, Dim taps) const {
  int64_t stride = strides[axis];
  Dim reach = span(axis, taps);
  OPFORGE_TRY(checkReach(axis, reach));
  if (isSame)
    return ceilDiv(size, stride);
  int64_t low = pads[2 * axis];
  int64_t high = pads[2 * axis + 1];
  // Rounding up lets the last window hang over, but not start past the input.
  Dim lastStart =
      size + low +
      (roundsUp ? min(high - reach + (stride - 1), -1) : high - reach);
  OPFORGE_TRY(
      ctx.require(lastStart >= 0,
                  "axis {} of 'x' has size {}, expected room for a window "
                  "that spans {} once it is padded by ({}, {})",
                  kFirstSpatialAxis + axis, size, reach, low, high));
  return floorDiv(lastStart, stride) + 1;
}

Result<Dim> SlidingWindow::countPositions(const InferContext &ctx, size_t axis,
                                          Dim windows, Dim taps) const {
  OPFORGE_TRY(ctx.require(windows >= 1,
                          "axis {} of 'x' has size {}, expected at least 1",
                          kFirstSpatialAxis + axis, windows));
  Dim whole = wholeSpan(axis, taps, windows);
  OPFORGE_TRY(checkReach(axis, whole));
  if (!outputShape.empty())
    return outputShape[axis];
  if (isSame)
    return windows * strides[axis];
  int64_t cropped = pads[2 * axis] + pads[2 * axis + 1];
  OPFORGE_TRY(ctx.require(
      whole >= cropped,
      "axis {}: 'pads' crops {} from the result, expected at most its {}",
      kFirstSpatialAxis + axis, cropped, whole));
  return whole - cropped;
}

std::pair<Dim, Dim> SlidingWindow::padding(size_t axis, Dim positions,
                                           Dim windows, Dim taps) const {
  if (!isSame && outputShape.empty())
    return {pads[2 * axis], pads[2 * axis + 1]};
  Dim total = max(wholeSpan(axis, taps, windows) - positions, 0);
  Dim low = padsMoreAfter ? floorDiv(total, 2) : ceilDiv(total, 2);
  return {low, total - low};
}

std::vector<WindowAxis>
SlidingWindow::place(const Ints &positions, const Ints &windows,
                     std::span<const int64_t> taps) const {
  std::vector<WindowAxis> axes(taps.size());
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    size_t at = kFirstSpatialAxis + axis;
    auto [low, high] = padding(axis, positions[at], windows[at], taps[axis]);
    axes[axis] = {positions[at],   windows[at], taps[axis],  strides[axis],
                  dilations[axis], low.value(), high.value()};
  }
  return axes;
}

} // namespace opforge
