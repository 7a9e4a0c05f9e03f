#include "opforge/registry/AxisValues.h"

#include <algorithm>

namespace opforge {

using Part = Factor::Part;

std::optional<Dim> AxisValues::find(std::string_view axis) const {
  auto entry = std::ranges::find(values, axis, &Entry::first);
  return entry == values.end() ? std::nullopt : std::optional(entry->second);
}

void AxisValues::add(std::string_view axis, Dim size) {
  if (!find(axis))
    values.emplace_back(axis, size);
}

/// CANN's kernels read C0 and Co whatever the format.
void AxisValues::addLanes(Dim c0) {
  add("C0", c0);
  add("Co", c0);
}

Result<AxisValues> AxisValues::fromOrigin(const Shape &origin,
                                          const Layout &layout) {
  OPFORGE_TRY(layout.check());
  if (layout.c0 < 0)
    return makeError("c0 is {}, expected 1 to {}", layout.c0, kMaxC0);
  // An ND origin takes its names from the storage, or else is NCHW if its rank
  // is 4.
  Format names = origin.hasRank() ? layout.withNamedOrigin(origin.rank()).origin
                                  : layout.origin;
  bool isMatrix = isBlocked(layout.storage) && isPositional(layout.storage);
  if (names == Format::ND && !isMatrix) {
    if (!isBlocked(layout.storage) && layout.storage != Format::ND)
      names = layout.storage;
    else if (!origin.hasRank() || origin.rank() == 4)
      names = Format::NCHW;
    else
      return axisNames(names, origin.rank()).error();
  }
  Shape shape =
      origin.hasRank()
          ? origin
          : Shape::ofRank(names == Format::ND ? 2 : factorsOf(names).size());
  OPFORGE_ASSIGN(Placement placement, place(shape, {names, layout.storage,
                                                    layout.c0, layout.groups}));

  AxisValues result;
  if (names != Format::ND) {
    OPFORGE_ASSIGN(Shape expanded, expandRank(shape, names));
    for (size_t axis = 0; axis < expanded.rank(); ++axis)
      result.add(factorsOf(names)[axis].name, expanded[axis]);
  }
  for (const StorageAxis &axis : placement.axes)
    if (axis.factor.part != Part::Slab && axis.factor.name != "...")
      result.add(axis.factor.name.substr(0, 1),
                 axis.originAxis ? shape[*axis.originAxis] : 1);
  for (const StorageAxis &axis : placement.axes)
    if (axis.factor.part != Part::Whole)
      result.add(axis.factor.name, axis.size);
  if (layout.c0 > 0) {
    if (std::optional<Dim> channels = result.find("C"))
      result.add("C1", ceilDiv(*channels, layout.c0));
    result.addLanes(layout.c0);
  }
  return result;
}

Result<AxisValues> AxisValues::fromStorage(const Shape &shape, Format format) {
  if (!isBlocked(format))
    return fromOrigin(shape, {format, format});

  std::span<const Factor> factors =
      factorsOf(format).subspan(isPositional(format) ? 1 : 0);
  size_t rank = std::ranges::count(factors, false, &Factor::joinsDim);
  Shape storage = shape.hasRank() ? shape : Shape::ofRank(rank);
  if (isPositional(format) ? storage.rank() < rank : storage.rank() != rank)
    return makeError("the rank is {}, expected {}{} for {}", storage.rank(),
                     isPositional(format) ? "at least " : "", rank, format);
  Dim c0 = storage[storage.rank() - 1];

  AxisValues result;
  size_t dim = storage.rank() - rank - 1;
  for (size_t index = 0; index < factors.size(); ++index) {
    const Factor &factor = factors[index];
    dim += factor.joinsDim ? 0 : 1;
    bool isFolded = factor.joinsDim ||
                    (index + 1 < factors.size() && factors[index + 1].joinsDim);
    Condition isValid = storage[dim] >= 0;
    if (factor.part == Part::Lane || factor.part == Part::Diagonal)
      isValid = storage[dim] > 0 &&
                storage[dim] == (factor.axis() == 'C' ||
                                         factor.axis() == factors.back().axis()
                                     ? c0
                                     : kFractalRows);
    if (isValid.isRefuted())
      return makeError("{} is {} in {}, expected a valid {} shape", factor.name,
                       storage[dim], storage, format);
    if (factor.part == Part::Slab)
      continue;
    if (factor.part != Part::Whole)
      result.add(factor.name.substr(0, 1), Dim::unknown());
    result.add(factor.name, isFolded ? Dim::unknown() : storage[dim]);
  }
  result.addLanes(c0);
  return result;
}

std::string toString(const AxisValues &values) {
  std::vector<std::string> entries;
  for (const auto &[name, size] : values.entries())
    entries.push_back(fmt::format("{} = {}", name, size));
  return fmt::to_string(fmt::join(entries, ", "));
}

} // namespace opforge
