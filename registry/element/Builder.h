// Records what a formula does to its elements, as a program.

#ifndef OPFORGE_REGISTRY_ELEMENT_BUILDER_H
#define OPFORGE_REGISTRY_ELEMENT_BUILDER_H

#include "opforge/registry/element/Program.h"

namespace opforge {

/// The first error sticks, and `finish` gives it.
class ElementBuilder {
public:
  /// For the first `numInputs` inputs of `op`, which must outlive it.
  ElementBuilder(const OpContext &op, size_t numInputs);
  ElementBuilder(const ElementBuilder &) = delete;

  /// The builder of the first operand that is no literal.
  static ElementBuilder &of(std::span<const Element> operands);

  std::span<const Element> getInputs() const { return inputs; }
  Element constant(const Scalar &number, DType dtype);
  Element apply(Primitive primitive, std::span<const Element> operands);
  Element convert(Element x, DType dtype);
  Element reduce(Reduction reduction, Element x);

  /// `x`, held in the type that it computes in.
  Element widen(Element x);
  /// Marks the steps that made `results` from `operands` as a routine.
  void mark(Routine routine, const std::vector<Element> &operands,
            const std::vector<Element> &results);

  void fail(Error error);
  Result<ElementProgram> finish(std::span<const Element> results);

private:
  /// The type of the value, which is f32 for an f16 in mid-formula.
  DType heldType(Element x) const { return program.steps[x.value].dtype; }
  /// The number of `step`, or of an earlier one that does the same.
  size_t add(ElementProgram::Step step);
  size_t addCast(size_t value, DType dtype);
  std::string faultOf(Primitive primitive,
                      std::span<const size_t> operands) const;

  const OpContext &op;
  ElementProgram program;
  std::vector<Element> inputs;
  Status status;
};

/// `result`, marked as an elementwise routine of `operands`. The first of those
/// is no literal.
Element asRoutine(Routine routine, std::vector<Element> operands,
                  Element result);

} // namespace opforge

#endif // OPFORGE_REGISTRY_ELEMENT_BUILDER_H
