// The sizes of a tensor's named axes, in any format.

#ifndef OPFORGE_REGISTRY_AXISVALUES_H
#define OPFORGE_REGISTRY_AXISVALUES_H

#include "opforge/registry/Layout.h"

namespace opforge {

/// By name: N, C, D, H, W; M and K for a matrix; and the block counts and lanes
/// C1, C0, Co, N1, N0 and so on. An axis that the tensor does not have is
/// absent, and one whose size cannot be told is an unknown dim.
class AxisValues {
public:
  using Entry = std::pair<std::string, Dim>;

  /// From the origin shape, so C is the real count and never C1 * C0. A short
  /// rank's missing axes are 1. Plain storage has C1, C0 and Co too if the
  /// layout has a c0.
  static Result<AxisValues> fromOrigin(const Shape &origin,
                                       const Layout &layout);
  /// From a shape in `format` alone. Blocked storage does not determine a
  /// blocked or folded axis.
  static Result<AxisValues> fromStorage(const Shape &shape, Format format);

  std::optional<Dim> find(std::string_view axis) const;
  const std::vector<Entry> &entries() const { return values; }

private:
  /// The first value of a name stays.
  void add(std::string_view axis, Dim size);
  void addLanes(Dim c0);

  std::vector<Entry> values;
};

/// "N = 1, C = 3, ...".
std::string toString(const AxisValues &values);

} // namespace opforge

#endif // OPFORGE_REGISTRY_AXISVALUES_H
