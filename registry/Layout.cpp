#include "opforge/registry/Layout.h"

#include <algorithm>
#include <numeric>

namespace opforge {
namespace {

using Part = Factor::Part;

/// The origin's axes, under the names that the storage format uses.
class OriginAxes {
public:
  static Result<OriginAxes> of(const Shape &shape, const Layout &layout) {
    if (!isPositional(layout.storage)) {
      OPFORGE_ASSIGN(std::string names, axisNames(layout.origin, shape.rank()));
      return OriginAxes(shape, std::move(names));
    }
    // The last two are a matrix, and a vector is one row of it.
    std::string names = std::string(shape.rank(), '.') + "MK";
    return OriginAxes(shape, names.substr(2));
  }

  const std::string &getNames() const { return names; }

  std::optional<size_t> find(char name) const {
    size_t axis = names.find(name);
    return axis == std::string::npos ? std::nullopt : std::optional(axis);
  }

  Dim size(char name) const {
    std::optional<size_t> axis = find(name);
    return axis ? shape[*axis] : 1;
  }

private:
  OriginAxes(const Shape &shape, std::string names)
      : shape(shape), names(std::move(names)) {}

  const Shape &shape;
  std::string names;
};

/// The fewest groups that fill whole blocks of both C and N, or all of them.
Dim countGroupsPerSlab(Dim channels, Dim filters, const Layout &layout) {
  auto toFill = [](Dim size, int64_t block) {
    return size.isConstant() ? block / std::gcd(size.value(), block) : 1;
  };
  int64_t count = std::min(
      std::lcm(toFill(channels, layout.c0), toFill(filters, kFractalRows)),
      layout.groups);
  // An unknown size can only raise the count, which has a ceiling.
  return (channels.isConstant() && filters.isConstant()) ||
                 count == layout.groups
             ? count
             : Dim::unknown();
}

Status checkOrigin(const OriginAxes &origin, const Layout &layout,
                   Placement &placement) {
  for (char name : origin.getNames()) {
    if (name == '.' || hasAxis(layout.storage, {&name, 1}))
      continue;
    placement.requirement = placement.requirement && origin.size(name) == 1;
    if (placement.requirement.isRefuted())
      return makeError("{} is {}, expected 1: {} has no such axis", name,
                       origin.size(name), layout.storage);
  }
  if (layout.groups > 1)
    placement.requirement =
        placement.requirement && mod(origin.size('N'), layout.groups) == 0;
  if (placement.requirement.isRefuted())
    return makeError("N is {}, expected a multiple of the {} groups",
                     origin.size('N'), layout.groups);
  return {};
}

StorageAxis placeFactor(const Factor &factor, const OriginAxes &origin,
                        const Layout &layout, const Placement &placement) {
  char name = factor.axis();
  if (factor.part == Part::Slab)
    return {factor, ceilDiv(layout.groups, placement.groupsPerSlab)};
  if (factor.part == Part::Whole)
    return {factor, origin.size(name), origin.find(name)};
  int64_t block = name == 'C' || name == factorsOf(layout.storage).back().axis()
                      ? layout.c0
                      : kFractalRows;
  Dim perSlab = placement.groupsPerSlab *
                (name == 'N' ? placement.filtersPerGroup : origin.size(name));
  return {factor, factor.part == Part::Block ? ceilDiv(perSlab, block) : block,
          origin.find(name), block};
}

/// An origin axis that storage keeps in place, and by no name.
StorageAxis leadingAxis(const Shape &origin, size_t axis) {
  return {{"...", Part::Whole, false}, origin[axis], axis};
}

} // namespace

bool Layout::isIdentity() const {
  return !isBlocked(storage) &&
         (storage == origin || storage == Format::ND || origin == Format::ND);
}

Layout Layout::withNamedOrigin(size_t rank) const {
  Layout named = *this;
  if (origin == Format::ND && isBlocked(storage) && !isPositional(storage)) {
    if (rank == 4)
      named.origin = Format::NCHW;
    else if (rank == 2 && storage == Format::FRACTAL_Z)
      named.origin = Format::HWCN;
  }
  return named;
}

Status Layout::check() const {
  if (isBlocked(origin))
    return makeError("the origin format is {}, expected a plain one", origin);
  if (isBlocked(storage) && (c0 < 1 || c0 > kMaxC0))
    return makeError("c0 is {}, expected 1 to {}", c0, kMaxC0);
  if (groups < 1 || groups > kMaxGroups)
    return makeError("groups is {}, expected 1 to {}", groups, kMaxGroups);
  if (groups > 1 && !takesGroups(storage))
    return makeError("groups is {}, expected 1: {} has no groups", groups,
                     storage);
  return {};
}

std::string toString(const Layout &layout) {
  std::string text(toString(layout.storage));
  if (isBlocked(layout.storage))
    text += fmt::format(
        " (c0 = {}{})", layout.c0,
        layout.groups > 1 ? fmt::format(", {} groups", layout.groups) : "");
  return fmt::format("{} of {}", text, layout.origin);
}

Format assumedOriginFormat(const Shape &origin, Format from, Format to) {
  if (isPositional(from) && isPositional(to))
    return Format::ND;
  return origin.hasRank() && origin.rank() == 5 ? Format::NCDHW : Format::NCHW;
}

std::optional<int64_t> c0OfStorage(const Shape &storage) {
  Dim lanes = storage.hasRank() && storage.rank() > 1 ? storage.dims().back()
                                                      : Dim::unknown();
  return (lanes > 0 && lanes <= kMaxC0).isProven()
             ? std::optional(lanes.value())
             : std::nullopt;
}

Shape Placement::storageShape() const {
  std::vector<Dim> dims;
  dims.reserve(axes.size());
  for (const StorageAxis &axis : axes) {
    if (axis.factor.joinsDim)
      dims.back() = dims.back() * axis.size;
    else
      dims.push_back(axis.size);
  }
  return dims;
}

Shape Placement::unfoldedShape() const {
  Shape shape;
  for (const StorageAxis &axis : axes)
    shape.append(axis.size);
  return shape;
}

Result<Placement> place(const Shape &origin, const Layout &layout) {
  OPFORGE_TRY(layout.check());
  if (!origin.hasRank())
    return makeError("the rank is unknown, expected a known one");
  if (std::ranges::any_of(origin.dims(),
                          [](Dim size) { return (size >= 0).isRefuted(); }))
    return makeError("the shape is {}, expected sizes from 0 to 2^63-1",
                     origin);
  Placement placement;
  placement.axes.reserve(origin.rank() + factorsOf(layout.storage).size());
  if (layout.isIdentity()) {
    for (size_t axis = 0; axis < origin.rank(); ++axis)
      placement.axes.push_back(leadingAxis(origin, axis));
    return placement;
  }

  OPFORGE_ASSIGN(OriginAxes named,
                 OriginAxes::of(origin, layout.withNamedOrigin(origin.rank())));
  OPFORGE_TRY(checkOrigin(named, layout, placement));
  placement.filtersPerGroup = floorDiv(named.size('N'), layout.groups);
  if (layout.groups > 1)
    placement.groupsPerSlab =
        countGroupsPerSlab(named.size('C'), placement.filtersPerGroup, layout);
  bool dimIsEmpty = false;
  for (Factor factor : factorsOf(layout.storage)) {
    // Without groups there is no slab, and the next factor starts the dim.
    if (dimIsEmpty)
      factor.joinsDim = false;
    dimIsEmpty = factor.part == Part::Slab && layout.groups == 1;
    if (factor.part == Part::Leading) {
      for (size_t axis = 0; axis + 2 < origin.rank(); ++axis)
        placement.axes.push_back(leadingAxis(origin, axis));
    } else if (!dimIsEmpty) {
      placement.axes.push_back(placeFactor(factor, named, layout, placement));
    }
  }
  return placement;
}

Result<Shape> storageShape(const Shape &origin, const Layout &layout) {
  OPFORGE_TRY(layout.check());
  if (!origin.hasRank())
    return origin;
  OPFORGE_ASSIGN(Placement placement, place(origin, layout));
  Shape storage = placement.storageShape();
  if (std::ranges::any_of(storage.dims(), &Dim::isInvalid))
    return makeError("{} {} is stored as {}, expected sizes up to 2^63-1",
                     layout, origin, storage);
  return storage;
}

Result<Shape> completeOrigin(Shape origin, const Layout &layout,
                             const Shape &storage) {
  if (!origin.hasRank() || !storage.hasRank())
    return origin;
  OPFORGE_ASSIGN(Placement placement, place(origin, layout));
  // A dim gives away a whole axis if that is its only unknown factor.
  size_t dim = 0;
  for (auto axis = placement.axes.begin();
       axis != placement.axes.end() && dim < storage.rank(); ++dim) {
    Dim others = 1;
    std::optional<size_t> wanted;
    do {
      if (!wanted && axis->factor.part == Part::Whole &&
          !axis->size.isConstant())
        wanted = axis->originAxis;
      else
        others = others * axis->size;
    } while (++axis != placement.axes.end() && axis->factor.joinsDim);
    if (wanted && (others > 0).isProven())
      origin[*wanted] = floorDiv(storage[dim], others);
  }
  OPFORGE_ASSIGN(Shape derived, storageShape(origin, layout));
  if (!meet(derived, storage))
    return makeError("the shape is {}, expected {} for {} {}", storage, derived,
                     layout, origin);
  return origin;
}

Result<Shape> expandRank(const Shape &shape, Format plain,
                         std::string_view present) {
  if (!shape.hasRank() || plain == Format::ND)
    return shape;
  OPFORGE_ASSIGN(std::string names, axisNames(plain, shape.rank()));
  if (!present.empty())
    names = present;
  Shape expanded;
  size_t next = 0;
  for (const Factor &factor : factorsOf(plain))
    expanded.append(next < std::min(names.size(), shape.rank()) &&
                            names[next] == factor.axis()
                        ? shape[next++]
                        : 1);
  if (next != shape.rank() || names.size() != shape.rank())
    return makeError(
        "the axes present are {:?}, expected {} of {}, in that order", names,
        shape.rank(), plain);
  return expanded;
}

int64_t storageIndex(const Placement &placement, const Shape &origin,
                     std::span<const int64_t> position) {
  auto filters =
      std::ranges::find_if(placement.axes, [](const StorageAxis &axis) {
        return axis.factor.name == "N0" && axis.originAxis;
      });
  int64_t group =
      filters == placement.axes.end()
          ? 0
          : position[*filters->originAxis] / placement.filtersPerGroup.value();
  int64_t perSlab = placement.groupsPerSlab.value();
  int64_t index = 0;
  for (const StorageAxis &axis : placement.axes) {
    int64_t at = axis.originAxis ? position[*axis.originAxis] : 0;
    if (axis.factor.axis() == 'N')
      at -= group / perSlab * perSlab * placement.filtersPerGroup.value();
    else if (axis.factor.axis() == 'C')
      at += group % perSlab *
            (axis.originAxis ? origin[*axis.originAxis].value() : 1);
    if (axis.factor.part == Part::Slab)
      at = group / perSlab;
    else if (axis.factor.part != Part::Whole)
      at = axis.factor.part == Part::Block ? at / axis.block : at % axis.block;
    index = index * axis.size.value() + at;
  }
  return index;
}

} // namespace opforge
