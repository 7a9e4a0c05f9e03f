#include "opforge/registry/Shape.h"

#include <algorithm>
#include <stdexcept>

namespace opforge {

Shape Shape::unranked() {
  Shape shape;
  shape.ranked = false;
  return shape;
}

Shape Shape::fromSizes(std::span<const int64_t> sizes) {
  if (sizes.size() == 1 && sizes[0] == kUnknownRank)
    return unranked();
  Shape shape;
  shape.entries.reserve(sizes.size());
  for (int64_t size : sizes)
    shape.append(size == kUnknownDim ? Dim::unknown() : size);
  return shape;
}

std::vector<int64_t> Shape::toSizes() const {
  if (!ranked)
    return {kUnknownRank};
  std::vector<int64_t> sizes;
  sizes.reserve(entries.size());
  for (Dim dim : entries)
    sizes.push_back(dim.isConstant() ? dim.value() : kUnknownDim);
  return sizes;
}

bool Shape::hasUnknownDim() const {
  return std::ranges::any_of(entries, &Dim::isUnknown);
}

bool Shape::isStatic() const {
  return ranked && std::ranges::all_of(entries, &Dim::isConstant);
}

const std::vector<Dim> &Shape::dims() const {
  if (!ranked)
    throw std::logic_error("the dims of a shape of unknown rank, expected "
                           "hasRank() to be tested first");
  return entries;
}

Dim Shape::numElements() const {
  if (!ranked)
    return Dim::unknown();
  Dim count = 1;
  for (Dim dim : entries)
    count = count * dim;
  return count;
}

std::optional<Shape> meet(const Shape &a, const Shape &b) {
  if (!a.hasRank() || !b.hasRank())
    return a.hasRank() ? a : b;
  if (a.rank() != b.rank())
    return std::nullopt;
  Shape both = a;
  for (size_t axis = 0; axis < a.rank(); ++axis) {
    if ((a[axis] == b[axis]).isRefuted())
      return std::nullopt;
    if (b[axis].isConstant() || a[axis].isUnknown())
      both[axis] = b[axis];
  }
  return both;
}

Shape join(const Shape &a, const Shape &b) {
  if (!a.hasRank() || !b.hasRank() || a.rank() != b.rank())
    return Shape::unranked();
  Shape either = a;
  for (size_t axis = 0; axis < a.rank(); ++axis)
    if (!(a[axis] == b[axis]).isProven())
      either[axis] = Dim::unknown();
  return either;
}

std::string toString(const Shape &shape) {
  return shape.hasRank() ? fmt::format("[{}]", fmt::join(shape.dims(), ", "))
                         : "[*]";
}

} // namespace opforge
