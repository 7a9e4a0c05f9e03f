#include "opforge/ops/import/onnx/flow/Bundle.h"

#include "opforge/ops/import/onnx/flow/Sequences.h"

namespace opforge::npu::importer {
namespace {

Error differInType(const Bundle &a, const Bundle &b) {
  return makeError("as {} and as {}, expected one element type", describe(a),
                   describe(b));
}

/// An unknown operator's result may be a sequence too.
bool isAnything(const Bundle &bundle) {
  return bundle.kind == Bundle::Kind::Single && bundle.parts[0].isTypeGuessed;
}

/// For two bundles of one kind, with as many parts.
Result<Bundle> joinParts(const Bundle &a, const Bundle &b) {
  Bundle form = a;
  for (auto [part, other] : llvm::zip_equal(form.parts, b.parts)) {
    if (part.dtype() != other.dtype() && !part.isTypeGuessed &&
        !other.isTypeGuessed)
      return differInType(a, b);
    part = {nullptr,
            {(part.isTypeGuessed ? other : part).dtype(),
             join(part.shape(), other.shape())},
            part.isTypeGuessed && other.isTypeGuessed};
  }
  return form;
}

bool haveSameParts(const Bundle &a, const Bundle &b) {
  if (a.kind != b.kind || a.parts.size() != b.parts.size())
    return false;
  if (a.kind != Bundle::Kind::Cut)
    return a.kind != Bundle::Kind::Packed;
  return a.axis == b.axis && a.keepsAxis == b.keepsAxis &&
         llvm::equal(a.parts, b.parts, [](const Tensor &x, const Tensor &y) {
           return x.shape().rank() == y.shape().rank();
         });
}

Result<Bundle> joinContents(const Bundle &a, const Bundle &b) {
  if (a.kind == Bundle::Kind::Nothing && b.kind != a.kind)
    return joinContents(b, b);
  if (b.kind == Bundle::Kind::Nothing && b.kind != a.kind)
    return joinContents(a, a);
  if (a.isSequence() != b.isSequence()) {
    if (isAnything(a) || isAnything(b))
      return packedForm(a.dtype, Shape::unranked());
    return makeError("as {} and as {}, expected one type", describe(a),
                     describe(b));
  }
  if (haveSameParts(a, b))
    return joinParts(a, b);
  if (a.isEmptyList() || b.isEmptyList()) {
    const Bundle &filled = a.isEmptyList() ? b : a;
    return packedForm(filled.dtype, filled.itemShape());
  }
  if (a.dtype != b.dtype)
    return differInType(a, b);
  return packedForm(a.dtype, join(a.itemShape(), b.itemShape()));
}

/// Zeros of that type, for an optional that is empty.
Tensor placeholder(Builder &ops, const Tensor &type) {
  Ints sizes = type.shape().hasRank() ? type.shape().toSizes() : Ints{0};
  std::ranges::replace(sizes, Shape::kUnknownDim, 0);
  return ops.op("Fill", {ops.ints(sizes), ops.scalar(0, type.dtype())});
}

} // namespace

Shape Bundle::itemShape() const {
  if (kind == Kind::Packed)
    return item;
  Shape shape = parts.front().shape();
  if (kind == Kind::List) {
    for (const Tensor &part : parts)
      shape = join(shape, part.shape());
    return shape;
  }
  std::vector<Dim> dims = shape.dims();
  if (keepsAxis)
    dims[axis] = Dim::unknown();
  else
    dims.erase(dims.begin() + axis);
  return dims;
}

std::vector<Tensor> Bundle::flatten() const {
  std::vector<Tensor> all = parts;
  if (isPresent)
    all.push_back(*isPresent);
  return all;
}

Bundle Bundle::take(mlir::ValueRange &values) const {
  Bundle filled = *this;
  auto fill = [&](Tensor &tensor) {
    tensor.value = values.front();
    values = values.drop_front();
  };
  llvm::for_each(filled.parts, fill);
  if (filled.isPresent)
    fill(*filled.isPresent);
  return filled;
}

std::string describe(const Bundle &bundle) {
  if (bundle.kind == Bundle::Kind::Nothing)
    return "an empty optional";
  std::string content = bundle.isSequence()
                            ? fmt::format("a sequence of {}", bundle.dtype)
                            : fmt::to_string(bundle.parts[0].dtype());
  return bundle.isPresent ? "an optional that holds " + content : content;
}

Bundle packedForm(DType dtype, const Shape &item) {
  Dim rank = item.hasRank() ? Dim(std::ssize(item.dims())) : Dim::unknown();
  Tensor shape{nullptr, {DType::I64, {rank}}};
  return {Bundle::Kind::Packed,
          {{nullptr, {dtype, Shape::ofRank(1)}},
           {nullptr, {DType::I64, {Dim::unknown(), rank}}},
           shape,
           shape},
          dtype,
          item};
}

Result<Bundle> joinForms(const Bundle &a, const Bundle &b) {
  OPFORGE_ASSIGN(Bundle form, joinContents(a, b));
  form.isPresent.reset();
  if (a.isPresent || b.isPresent)
    form.isPresent = Tensor{nullptr, {DType::I1}};
  return form;
}

bool isSameForm(const Bundle &a, const Bundle &b) {
  return a.kind == b.kind && a.item.toSizes() == b.item.toSizes() &&
         llvm::equal(a.flatten(), b.flatten(),
                     [](const Tensor &x, const Tensor &y) {
                       return x.dtype() == y.dtype() &&
                              x.shape().toSizes() == y.shape().toSizes();
                     });
}

std::vector<Tensor> restate(Builder &ops, const Bundle &bundle,
                            const Bundle &form) {
  std::vector<Tensor> parts;
  if (bundle.kind == Bundle::Kind::Nothing)
    for (const Tensor &type : form.parts)
      parts.push_back(placeholder(ops, type));
  else if (form.kind == Bundle::Kind::Packed)
    parts = packSequence(ops, bundle, form).parts;
  else
    parts = bundle.parts;
  if (form.isPresent)
    parts.push_back(bundle.isPresent ? *bundle.isPresent
                                     : ops.scalar(1, DType::I1));
  return parts;
}

} // namespace opforge::npu::importer
