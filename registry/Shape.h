// A tensor's dims, or the fact that even its rank is unknown.

#ifndef OPFORGE_REGISTRY_SHAPE_H
#define OPFORGE_REGISTRY_SHAPE_H

#include "opforge/registry/Dim.h"
#include "opforge/registry/Result.h"

#include <span>
#include <vector>

namespace opforge {

/// The highest rank that any operator takes or gives.
constexpr size_t kMaxRank = 32;

class Shape {
public:
  /// The markers that CANN and ONNX tools use. They appear only in `fromSizes`
  /// and `toSizes`.
  static constexpr int64_t kUnknownDim = -1;
  static constexpr int64_t kUnknownRank = -2;

  /// A scalar.
  Shape() = default;
  Shape(std::vector<Dim> dims) : entries(std::move(dims)) {}
  Shape(std::initializer_list<Dim> dims) : entries(dims) {}

  static Shape unranked();
  /// A known rank, with every dim unknown.
  static Shape ofRank(size_t rank) {
    return std::vector<Dim>(rank, Dim::unknown());
  }
  /// Reads -1 as an unknown dim and {-2} as an unknown rank.
  static Shape fromSizes(std::span<const int64_t> sizes);
  std::vector<int64_t> toSizes() const;

  bool hasRank() const { return ranked; }
  bool isStatic() const;
  /// False if the rank is unknown.
  bool hasUnknownDim() const;
  /// These require `hasRank()`.
  size_t rank() const { return dims().size(); }
  const std::vector<Dim> &dims() const;
  Dim operator[](size_t axis) const { return dims().at(axis); }
  Dim &operator[](size_t axis) { return entries.at(axis); }
  void append(Dim dim) { entries.push_back(dim); }

  Dim numElements() const;

private:
  std::vector<Dim> entries;
  bool ranked = true;
};

/// Everything that two descriptions of one tensor say, or nothing if they
/// contradict each other.
std::optional<Shape> meet(const Shape &a, const Shape &b);

/// What holds for a tensor that has either shape.
Shape join(const Shape &a, const Shape &b);

/// "[2, ?, 3]", or "[*]" for an unknown rank.
std::string toString(const Shape &shape);

} // namespace opforge

template <>
struct fmt::formatter<opforge::Shape>
    : opforge::ToStringFormatter<opforge::Shape> {};

#endif // OPFORGE_REGISTRY_SHAPE_H
