// How a tensor's origin, which is what the model means, lies in memory.

#ifndef OPFORGE_REGISTRY_LAYOUT_H
#define OPFORGE_REGISTRY_LAYOUT_H

#include "opforge/registry/Format.h"
#include "opforge/registry/Shape.h"

namespace opforge {

/// N0 and M0: the rows of a fractal, for every type and chip.
constexpr int64_t kFractalRows = 16;
constexpr int64_t kMaxC0 = 256;
constexpr int64_t kMaxGroups = 1 << 16;

struct Layout {
  /// Plain. It names the origin shape's axes.
  Format origin = Format::ND;
  Format storage = Format::ND;
  /// For blocked storage. It belongs to the layout, and cannot be told from the
  /// element type: f32 has 8 or 16, and weights may borrow their activations'.
  int64_t c0 = 0;
  int64_t groups = 1;

  bool operator==(const Layout &) const = default;

  /// Whether storage is the origin itself. ND to or from a plain format moves
  /// nothing.
  bool isIdentity() const;
  /// Where storage needs names that an ND origin lacks, supplies them: rank 4
  /// is NCHW, and a rank-2 filter is (C, N).
  Layout withNamedOrigin(size_t rank) const;
  Status check() const;
};

/// "NC1HWC0 (c0 = 16) of NCHW".
std::string toString(const Layout &layout);

/// The format to read an origin shape in when it goes from one blocked format
/// to another and nothing names it.
Format assumedOriginFormat(const Shape &origin, Format from, Format to);

/// The C0 that a blocked storage shape shows, if it shows a valid one: every
/// blocked format ends with its lanes.
std::optional<int64_t> c0OfStorage(const Shape &storage);

/// One axis of the storage, with folded dims taken apart.
struct StorageAxis {
  Factor factor;
  Dim size;
  /// The origin axis that it holds. None for a slab, and for an axis that a
  /// short rank lacks.
  std::optional<size_t> originAxis;
  /// The lanes of a block, for the parts of a blocked axis, and otherwise 1.
  int64_t block = 1;
};

/// A layout, worked out for one origin shape.
struct Placement {
  std::vector<StorageAxis> axes;
  /// How many groups share a slab, and how many filters each has. The groups of
  /// a slab lie on its block diagonal.
  Dim groupsPerSlab = 1;
  Dim filtersPerGroup = 1;
  /// What the origin must still meet: a dropped axis has size 1, and the groups
  /// divide N.
  Condition requirement = true;

  Shape storageShape() const;
  Shape unfoldedShape() const;
};

/// Requires a known rank.
Result<Placement> place(const Shape &origin, const Layout &layout);

/// A dim is unknown if anything in its formula is, and an unknown rank stays
/// unknown.
Result<Shape> storageShape(const Shape &origin, const Layout &layout);

/// `origin`, with the unknown dims that `storage` determines. It never
/// determines a blocked one. Fails if the two disagree.
Result<Shape> completeOrigin(Shape origin, const Layout &layout,
                             const Shape &storage);

/// Gives a short shape every axis of a plain format, by adding 1s. `present`
/// names the axes that it has, in the format's order, such as "NC"; by default,
/// those of `axisNames`.
Result<Shape> expandRank(const Shape &shape, Format plain,
                         std::string_view present = {});

/// The row-major index in storage of the element at `position`. Requires a
/// static origin, and `place(origin, layout)`.
int64_t storageIndex(const Placement &placement, const Shape &origin,
                     std::span<const int64_t> position);

} // namespace opforge

template <>
struct fmt::formatter<opforge::Layout>
    : opforge::ToStringFormatter<opforge::Layout> {};

#endif // OPFORGE_REGISTRY_LAYOUT_H
