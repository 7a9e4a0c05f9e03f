#include "opforge/ops/import/onnx/flow/SizeWriter.h"

#include "opforge/ops/ir/Types.h"

namespace opforge::npu::importer {

std::optional<Tensor> SizeWriter::read(Dim size) const {
  auto findIn = [&](llvm::ArrayRef<Dim> dims) -> std::optional<int64_t> {
    const Dim *found =
        llvm::find_if(dims, [&](Dim dim) { return dim.isSameAs(size); });
    return found == dims.end() ? std::nullopt
                               : std::optional(found - dims.begin());
  };
  for (mlir::Value source : sources) {
    std::optional<TensorDesc> desc = shapes.find(source);
    Result<TensorDesc> type = describeType(source.getType());
    if (!desc || !type.ok() || !desc->shape.hasRank())
      continue;
    Tensor tensor{source, {type->dtype, type->shape}};
    if (std::optional<int64_t> axis = findIn(desc->shape.dims()))
      return ops.sizeOf(tensor, *axis);
    if (std::optional<int64_t> index =
            desc->values ? findIn(*desc->values) : std::nullopt)
      return ops.gather(ops.reshape(ops.cast(tensor, DType::I64), ops.ints(-1)),
                        ops.ints(*index));
  }
  return std::nullopt;
}

std::optional<Tensor>
SizeWriter::write(const opforge::detail::Atom &atom) const {
  using enum opforge::detail::Atom::Kind;
  if (std::optional<Tensor> found = read(opforge::detail::toDim(&atom)))
    return found;
  if (atom.kind == Symbol || atom.kind == Broadcast)
    return std::nullopt;
  // In the order of Atom::Kind.
  constexpr std::array kOperators{"", "Mul", "FloorDiv", "Minimum", "Maximum"};
  std::optional<Tensor> result;
  for (Dim operand : atom.operands) {
    std::optional<Tensor> next = write(operand);
    if (!next)
      return std::nullopt;
    result = result ? ops.op(kOperators.at(static_cast<size_t>(atom.kind)),
                             {*result, *next})
                    : *next;
  }
  return result;
}

std::optional<Tensor> SizeWriter::write(Dim size) const {
  if (size.isConstant())
    return ops.ints(size.value());
  if (!size.isSymbolic())
    return std::nullopt;
  if (std::optional<Tensor> found = read(size))
    return found;
  if (hasSymbolicDivisor(size))
    return std::nullopt;
  Tensor sum = ops.ints(opforge::detail::Access::constant(size));
  for (auto [coefficient, atom] : opforge::detail::termsOf(size)) {
    std::optional<Tensor> term = write(*atom);
    if (!term)
      return std::nullopt;
    sum = ops.op("Add", {sum, ops.op("Mul", {*term, ops.scalar(coefficient)})});
  }
  return sum;
}

} // namespace opforge::npu::importer
