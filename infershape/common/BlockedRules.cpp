#include "opforge/infershape/common/BlockedRules.h"

namespace opforge {

Status requireOrigin(const FormatContext &ctx, size_t input, Format origin) {
  const std::optional<Blocking> &blocking = ctx.input(input).blocking;
  if (blocking && blocking->layout.origin != origin)
    return makeError("'{}' is {}, expected the origin format {}",
                     ctx.inputName(input), blocking->layout, origin);
  return {};
}

static bool isWholeAxis(const StorageAxis &axis) {
  return axis.block == 1 && (axis.factor.part == Factor::Part::Whole ||
                             axis.factor.part == Factor::Part::Leading);
}

Result<Shape> broadcastInStorage(FormatContext &ctx, size_t input) {
  const TensorDesc &x = ctx.input(input);
  const TensorDesc &y = ctx.output(0);
  size_t missing = y.shape.rank() - x.shape.rank();
  std::vector<StorageAxis> axes = placementOf(y).axes;
  std::vector<StorageAxis> own =
      x.blocking ? placementOf(x).axes : std::vector<StorageAxis>();
  // A positional format may lack leading axes.
  if (x.blocking)
    own.insert(own.begin(), axes.size() - own.size(), {{}, 1});

  Shape stored;
  size_t lastVarying = 0;
  for (size_t index = 0; index < axes.size(); ++index) {
    std::optional<size_t> axis = axes[index].originAxis;
    bool hasAxis = axis && *axis >= missing;
    Dim size = hasAxis ? x.shape[*axis - missing] : 1;
    if (x.blocking &&
        own[index].originAxis !=
            (hasAxis ? std::optional(*axis - missing) : std::nullopt))
      return makeError("'{}' is {}, whose axes have other names than those it "
                       "meets in {}; expected rank {}",
                       ctx.inputName(input), x, y.shape, y.shape.rank());
    bool isWhole = isWholeAxis(axes[index]);
    if (!isWhole && axis) {
      Dim expected = x.blocking ? y.shape[*axis] : 1;
      OPFORGE_TRY(ctx.require(
          size == expected,
          "'{}' is {} with {} = {}, expected {}: lanes are not broadcast, so "
          "convert an operand with TransData",
          ctx.inputName(input), x.blocking ? "blocked" : "plain",
          axes[index].factor.axis(), size, expected));
    }
    bool variesInPlain = !x.blocking && isWhole && !size.is(1);
    if (variesInPlain && lastVarying > *axis)
      return makeError("'{}' is plain, expected {}, which has its axes in "
                       "another order: convert it with TransData",
                       ctx.inputName(input), y.blocking->layout.storage);
    if (variesInPlain)
      lastVarying = *axis;
    if (x.blocking)
      stored.append(own[index].size);
    else
      stored.append(isWhole ? size : 1);
  }
  return stored;
}

} // namespace opforge
