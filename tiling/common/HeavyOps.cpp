#include "opforge/tiling/common/HeavyOps.h"

#include <algorithm>

namespace opforge {

static bool takes(const OpContext &op, size_t input, Format format) {
  return std::ranges::count(op.getDef().inputAt(input).blockedFormats, format);
}

static Format originOf(Role role) {
  if (role == Role::Matrix)
    return Format::ND;
  return role == Role::Image || role == Role::Filter ? Format::NCHW
                                                     : Format::NCDHW;
}

/// A filter with lanes of both N and C suits only a convolution that has enough
/// channels in each group.
static void fitToChannels(const OpContext &op, size_t filter, int64_t groups,
                          std::vector<std::optional<Layout>> &layouts) {
  constexpr int64_t kMostColours = 4;
  const Shape &shape = op.shape(filter);
  Layout wanted = layouts[filter].value();
  Dim inputs = shape[1];
  Dim outputs = floorDiv(shape[0], groups);
  bool isDepthwise = groups > 1 && inputs.is(1) && outputs.is(1);
  bool readsPixels = groups == 1 && (inputs <= kMostColours).isProven();
  bool fillsBlocks =
      (mod(inputs, wanted.c0) == 0 && mod(outputs, wanted.c0) == 0).isProven();
  if (readsPixels || (groups > 1 && !isDepthwise && !fillsBlocks))
    std::ranges::fill(layouts, std::nullopt);
  if ((isDepthwise || readsPixels) && takes(op, filter, Format::N1HWCN0))
    layouts[filter] = Layout{wanted.origin, Format::N1HWCN0, wanted.c0};
}

std::vector<std::optional<Layout>> wantedLayouts(const OpContext &op,
                                                 const Target &target) {
  const AttrDef *attr = op.getDef().findAttr("groups");
  int64_t groups = attr && attr->kind == AttrKind::Int && op.hasAttr("groups")
                       ? op.getInt("groups")
                       : 1;
  std::vector<std::optional<Layout>> layouts(op.getInputs().size());
  for (size_t input = 0; input < layouts.size(); ++input) {
    std::optional<Role> role = op.getDef().inputAt(input).role;
    auto format = role ? target.formats.find(*role) : target.formats.end();
    if (format == target.formats.end() || !takes(op, input, format->second))
      continue;
    layouts[input] = target.layoutFor(op.dtype(input), originOf(*role),
                                      {format->second}, Unit::Cube);
    if (takesGroups(format->second))
      layouts[input]->groups = groups;
  }
  for (size_t input = 0; input < layouts.size(); ++input)
    if (layouts[input] && layouts[input]->storage == Format::N1C1HWC0N0 &&
        op.shape(input).hasRank() && op.shape(input).rank() > 1)
      fitToChannels(op, input, groups, layouts);
  return layouts;
}

} // namespace opforge
