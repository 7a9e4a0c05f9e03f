// Arithmetic on a node's tensors, written as formulas are.

#ifndef OPFORGE_OPS_IMPORT_ONNX_COMMON_TERM_H
#define OPFORGE_OPS_IMPORT_ONNX_COMMON_TERM_H

#include "opforge/ops/import/onnx/common/Operands.h"

namespace opforge::npu::importer {

/// A tensor with operators, which broadcast. A number takes the tensor's type.
class Term : public Tensor {
public:
  Term(Node &node, Tensor tensor) : Tensor(std::move(tensor)), node(&node) {}

  /// A constant of rank 0, in this tensor's type.
  Term like(const Scalar &number) const {
    return {*node, node->scalar(number, dtype())};
  }
  Term to(DType dtype) const { return {*node, node->cast(*this, dtype)}; }
  Term unsqueeze(Ints axes) const {
    return {*node, node->unsqueeze(*this, std::move(axes))};
  }

  /// An elementwise operator, with this as its first input.
  Term apply(const char *name) const {
    return {*node, node->op(name, {Tensor(*this)})};
  }
  Term apply(const char *name, const Tensor &other) const {
    return {*node, node->op(name, {*this, other})};
  }
  Term apply(const char *name, const Scalar &number) const {
    return apply(name, like(number));
  }
  /// For an i1.
  Term select(const Tensor &then, const Tensor &otherwise) const {
    return {*node, node->op("SelectV2", {*this, then, otherwise})};
  }

  Term operator+(const auto &other) const { return apply("Add", other); }
  Term operator-(const auto &other) const { return apply("Sub", other); }
  Term operator*(const auto &other) const { return apply("Mul", other); }
  Term operator/(const auto &other) const { return apply("Div", other); }
  Term operator<(const auto &other) const { return apply("Less", other); }
  Term operator>(const auto &other) const { return apply("Greater", other); }
  Term equals(const auto &other) const { return apply("Equal", other); }

private:
  Node *node;
};

inline Result<Term> termOfRank(Node &node, size_t index, std::string_view name,
                               size_t rank) {
  OPFORGE_ASSIGN(Tensor x, inputOfRank(node, index, name, {rank}));
  return Term(node, x);
}

/// An input of one element, as a scalar of this type.
inline Term scalarTerm(Node &node, size_t index, DType dtype) {
  return Term(node, node.reshape(node.input(index), node.ints({}))).to(dtype);
}

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_COMMON_TERM_H
