// What one name in a model stands for: a tensor, a sequence or an optional. The
// IR has only tensors, so the last two are made of several.

#ifndef OPFORGE_OPS_IMPORT_ONNX_FLOW_BUNDLE_H
#define OPFORGE_OPS_IMPORT_ONNX_FLOW_BUNDLE_H

#include "opforge/ops/import/onnx/Builder.h"

namespace opforge::npu::importer {

/// One whose tensors have no values is a *form*: the type of a branch's result
/// or of what a loop carries.
struct Bundle {
  enum class Kind : uint8_t {
    /// An optional that is known to be empty.
    Nothing,
    /// One tensor.
    Single,
    /// A sequence whose length import knows, with a part for each item.
    List,
    /// A sequence of pieces of one tensor. See `CutPart`.
    Cut,
    /// Any sequence whose items have one rank. See `PackedPart`.
    Packed
  };
  /// The tensor, and the size of the pieces: one for all, or a vector.
  enum CutPart : uint8_t { kWhole, kPieces };
  /// All the elements in a row; a matrix of the items' shapes; a shape that has
  /// their size on each axis where they agree; and the sum of their shapes.
  enum PackedPart : uint8_t { kElements, kShapes, kUsualShape, kSummedShape };

  Kind kind = Kind::Nothing;
  std::vector<Tensor> parts;
  /// Of a sequence's items.
  DType dtype = DType::F32;
  /// What holds for each item of a packed sequence.
  Shape item;
  /// For a cut: its axis, from the front, and whether the pieces have it.
  int64_t axis = 0;
  bool keepsAxis = true;
  /// Set for an optional: an i1 scalar.
  std::optional<Tensor> isPresent;

  static Bundle of(const Tensor &tensor) { return {Kind::Single, {tensor}}; }
  bool isTensor() const { return kind == Kind::Single && !isPresent; }
  bool isSequence() const { return kind >= Kind::List; }
  bool isEmptyList() const { return kind == Kind::List && parts.empty(); }
  /// False for a packed sequence whose items may differ in rank.
  bool isStorable() const { return kind != Kind::Packed || item.hasRank(); }
  /// What holds for each item of a sequence that is not an empty list.
  Shape itemShape() const;

  /// The parts, and then `isPresent`.
  std::vector<Tensor> flatten() const;
  /// This form with the first of `values`, which it takes off.
  Bundle take(mlir::ValueRange &values) const;
};

/// For a message: "f32[2]", "a sequence of f32" and so on.
std::string describe(const Bundle &bundle);

/// The form of a packed sequence.
Bundle packedForm(DType dtype, const Shape &item);

/// The most precise form that both have. Fails if their types differ.
Result<Bundle> joinForms(const Bundle &a, const Bundle &b);

bool isSameForm(const Bundle &a, const Bundle &b);

/// The tensors that hold `bundle` in a form that it has, and that is storable.
/// They have yet to be cast to the form's types.
std::vector<Tensor> restate(Builder &ops, const Bundle &bundle,
                            const Bundle &form);

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_FLOW_BUNDLE_H
