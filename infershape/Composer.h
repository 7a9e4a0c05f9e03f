// Decompositions: how a composite operator is built from others.
//
//   Status centre(Composer &op) {
//     TensorRef x = op.operand("x");
//     op.addOutput(x - op.reduce("ReduceMean", x, {-1}));
//     return {};
//   }
//
// A decomposition is run again for each use. During inference its dims may be
// symbols, and its ranks unknown.

#ifndef OPFORGE_INFERSHAPE_COMPOSER_H
#define OPFORGE_INFERSHAPE_COMPOSER_H

#include "opforge/registry/OpContext.h"

namespace opforge {

class Fusion;
struct FusedStep;

/// A tensor in a decomposition.
class TensorRef {
public:
  const TensorDesc &desc() const;
  DType dtype() const { return desc().dtype; }
  const Shape &shape() const { return desc().shape; }

  // Add, Sub, Mul and Div. A number takes the type of the tensor.
  TensorRef operator+(TensorRef other) const { return with("Add", other); }
  TensorRef operator-(TensorRef other) const { return with("Sub", other); }
  TensorRef operator*(TensorRef other) const { return with("Mul", other); }
  TensorRef operator/(TensorRef other) const { return with("Div", other); }
  TensorRef operator+(const Scalar &number) const {
    return *this + like(number);
  }
  TensorRef operator-(const Scalar &number) const {
    return *this - like(number);
  }
  TensorRef operator*(const Scalar &number) const {
    return *this * like(number);
  }
  TensorRef operator/(const Scalar &number) const {
    return *this / like(number);
  }
  /// A constant of rank 0, in this tensor's type.
  TensorRef like(const Scalar &number) const;

private:
  friend class Composer;
  struct Graph;

  TensorRef(Graph &graph, size_t value) : graph(&graph), value(value) {}
  TensorRef with(std::string_view op, TensorRef other) const;

  Graph *graph;
  size_t value;
};

/// What a decomposition reads and writes. The first error sticks, and later
/// calls give tensors of unknown rank, so that a formula reads as one
/// expression.
class Composer : public OpContext {
public:
  TensorRef operand(size_t index) const { return operands.at(index); }
  TensorRef operand(std::string_view name) const;

  /// The first result of any operator in this one's registry.
  TensorRef apply(std::string_view op, const std::vector<TensorRef> &inputs,
                  const Attributes &attributes = {}) {
    return applyAll(op, inputs, attributes).front();
  }
  std::vector<TensorRef> applyAll(std::string_view op,
                                  const std::vector<TensorRef> &inputs,
                                  const Attributes &attributes = {});

  /// A constant i64 vector, such as a shape.
  TensorRef list(std::vector<Dim> entries);
  /// These two build nothing if `x` has the type already.
  TensorRef cast(TensorRef x, DType dtype);
  /// f16 and bf16 become f32, so that several ops round once.
  TensorRef widen(TensorRef x) { return cast(x, accumulatorOf(x.dtype())); }
  /// `op` is a reduction, such as "ReduceMean". The axes stay, with size 1.
  TensorRef reduce(std::string_view op, TensorRef x, const Ints &axes);

  /// Appends the next output.
  void addOutput(TensorRef tensor) { outputs.push_back(tensor); }

private:
  friend class Fusion;
  friend struct TensorRef::Graph;

  Composer(const OpContext &op, TensorRef::Graph &graph,
           std::vector<TensorRef> operands)
      : OpContext(op), graph(graph), operands(std::move(operands)) {}
  /// The steps of `op`, with those of the composites that it uses.
  static Result<std::vector<FusedStep>> record(const OpContext &op);

  TensorRef::Graph &graph;
  std::vector<TensorRef> operands;
  std::vector<TensorRef> outputs;
};

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_COMPOSER_H
