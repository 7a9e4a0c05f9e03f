// What is known about one tensor.

#ifndef OPFORGE_REGISTRY_TENSORDESC_H
#define OPFORGE_REGISTRY_TENSORDESC_H

#include "opforge/registry/DType.h"
#include "opforge/registry/Layout.h"

namespace opforge {

/// The most elements in a tensor. It leaves room for planning to multiply a
/// size by small factors without checking each product.
constexpr int kMaxElementsLog2 = 52;

/// Tensors up to this size carry their values. Paddings need twice the
/// rank.
constexpr int64_t kMaxTrackedValues = 2 * kMaxRank;

/// How a blocked tensor is stored.
struct Blocking {
  Layout layout;
  /// It follows from the origin shape, but may be known where that is not.
  Shape storage;
};

/// A float that was computed from sizes. It is this quotient exactly if the
/// denominator is a power of two, and otherwise the float nearest to it.
struct Ratio {
  Dim numerator;
  Dim denominator;
  /// What that takes: no integer on the way was too large for a float.
  Condition holds = true;
};

/// A dim that an op's shape rule leaves unknown, and its kernel sets.
struct DataDependentDim {
  size_t axis;
  Dim most;
};

struct TensorDesc {
  DType dtype = DType::F32;
  /// The origin shape, which is what rules see.
  Shape shape;
  /// The elements of a small integer or i1 tensor, flat, where they are known.
  std::optional<std::vector<Dim>> values;
  /// Absent for a plain tensor, which names no format of its own.
  std::optional<Blocking> blocking;
  /// Set where nothing has said yet whether the tensor is blocked. `shape` is
  /// then its storage's.
  bool mayBeBlocked = false;
  /// The elements of a small float tensor, flat, where all are known.
  std::optional<std::vector<double>> floatValues;
  /// The same, as far as they follow from sizes. Like carried `values`, these
  /// never decide a plan.
  std::optional<std::vector<Ratio>> ratios;
  /// Set only on the output of a shape rule.
  std::optional<DataDependentDim> dataDependent;

  /// The tensor that holds `origin` in `layout`.
  static Result<TensorDesc> inLayout(DType dtype, const Shape &origin,
                                     Layout layout);
  /// The same, when the storage shape is known as well. Fails if the two
  /// disagree.
  static Result<TensorDesc> inLayout(DType dtype, const Shape &origin,
                                     const Layout &layout,
                                     const Shape &storage);

  const Shape &storageShape() const {
    return blocking ? blocking->storage : shape;
  }
  /// These require a static shape that passes `checkLimits`, and count padding.
  int64_t numStored() const { return storageShape().numElements().value(); }
  int64_t numBytes() const { return storageBytes(dtype, numStored()); }
};

/// `known`, with what a type claims of the same tensor, or nothing if they
/// contradict each other. A type without a layout describes the storage.
std::optional<TensorDesc> meet(TensorDesc known, const TensorDesc &type);

/// Whether `given`, whose shape is static, is a tensor that `type` describes.
bool conforms(const TensorDesc &given, const TensorDesc &type);

/// Refuses a rank above kMaxRank, a negative or overflowed dim, and a size in
/// bytes that 64-bit offsets could not address safely.
Status checkLimits(const TensorDesc &tensor);

/// "f16[2, ?]" with the storage shape, followed by the layout and origin or by
/// the values, where there are any.
std::string toString(const TensorDesc &tensor);

} // namespace opforge

template <>
struct fmt::formatter<opforge::TensorDesc>
    : opforge::ToStringFormatter<opforge::TensorDesc> {};

#endif // OPFORGE_REGISTRY_TENSORDESC_H
