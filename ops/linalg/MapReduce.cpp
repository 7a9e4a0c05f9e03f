// An element program as linalg. Each reduction is a linalg.reduce, and the
// steps between them are the bodies of linalg.generic ops.

#include "opforge/ops/linalg/Arithmetic.h"
#include "opforge/ops/linalg/Converters.h"
#include "opforge/ops/linalg/Primitives.h"

#include <llvm/ADT/SetVector.h>

using namespace mlir;

namespace opforge::npu::upstream {
namespace {

class ProgramConverter {
public:
  ProgramConverter(LoweringContext &ctx, const MapReduce &form)
      : ctx(ctx), form(form), steps(form.program.steps), tensors(steps.size()) {
    for (const ElementProgram::Step &step : steps)
      varies.push_back(findAxes(step));
  }

  void addResults() {
    std::vector<bool> isPerRow = form.program.findPerRow();
    for (auto [output, value] :
         llvm::zip_equal(ctx.getOutputs(), form.program.results)) {
      uint64_t axes = isPerRow[value] ? ~rowAxes() : ~uint64_t{0};
      ctx.addResult(
          reshape(ctx, materialize(value, shapeOver(axes)), output.shape));
    }
  }

private:
  // A set of axes is a bit for each axis of the space.
  uint64_t rowAxes() const {
    return (uint64_t{1} << form.rowEnd) - (uint64_t{1} << form.rowBegin);
  }

  uint64_t findAxes(const ElementProgram::Step &step) const {
    uint64_t axes = 0;
    if (const auto *input = step.as<ElementProgram::Input>()) {
      const Shape &shape = form.inputs[input->index];
      for (size_t axis = 0; axis < shape.rank(); ++axis)
        axes |= uint64_t{!shape[axis].is(1)}
                << (axis + form.space.rank() - shape.rank());
    }
    for (size_t operand : step.operands)
      axes |= varies[operand];
    return step.as<Reduction>() ? axes & ~rowAxes() : axes;
  }

  Shape shapeOver(uint64_t axes) const {
    Shape shape = form.space;
    for (size_t axis = 0; axis < shape.rank(); ++axis)
      if ((axes >> axis & 1) == 0)
        shape[axis] = 1;
    return shape;
  }

  /// Finds the tensors that the body for `value` reads. A value that varies
  /// over fewer axes gets a tensor of its own, and so is computed less often.
  void findLeaves(size_t value, uint64_t axes, llvm::SetVector<size_t> &leaves,
                  DenseSet<size_t> &seen) {
    const ElementProgram::Step &step = steps[value];
    if (!seen.insert(value).second || step.as<ElementProgram::Constant>())
      return;
    bool isSmaller = varies[value] != axes && !step.is(Primitive::Cast);
    if (tensors[value] || !step.as<Primitive>() || isSmaller) {
      leaves.insert(value);
      return;
    }
    for (size_t operand : step.operands)
      findLeaves(operand, axes, leaves, seen);
  }

  Value emitScalar(size_t value, DenseMap<size_t, Value> &scalars) {
    if (Value known = scalars.lookup(value))
      return known;
    const ElementProgram::Step &step = steps[value];
    if (const auto *number = step.as<ElementProgram::Constant>())
      return scalars[value] = constant(ctx, step.dtype, number->bits);
    auto operands = llvm::map_to_vector(step.operands, [&](size_t operand) {
      return emitScalar(operand, scalars);
    });
    Primitive primitive = *step.as<Primitive>();
    DType dtype = steps[step.operands.back()].dtype;
    if (!step.fault.empty())
      ctx.getChecks().require(
          emitIsDefined(ctx.getBuilder(), primitive, dtype, operands),
          step.fault);
    return scalars[value] = emitPrimitive(ctx.getBuilder(), primitive, dtype,
                                          step.dtype, operands);
  }

  Tensor reduceRows(const ElementProgram::Step &step) {
    uint64_t kept = varies[step.operands[0]] & ~rowAxes();
    const Tensor terms =
        materialize(step.operands[0], shapeOver(kept | rowAxes()));
    auto axes = llvm::to_vector(llvm::seq<int64_t>(form.rowBegin, form.rowEnd));
    return reshape(ctx, reduce(ctx, terms, axes, *step.as<Reduction>()),
                   shapeOver(kept));
  }

  const Tensor &tensorOf(size_t value) {
    const ElementProgram::Step &step = steps[value];
    if (tensors[value])
      return *tensors[value];
    if (const auto *input = step.as<ElementProgram::Input>())
      tensors[value] =
          reshape(ctx, ctx.operand(input->index), form.inputs[input->index]);
    else if (step.as<Reduction>())
      tensors[value] = reduceRows(step);
    else
      materialize(value, shapeOver(varies[value]));
    return *tensors[value];
  }

  static bool areSame(const Shape &a, const Shape &b) {
    return llvm::equal(a.dims(), b.dims(), std::mem_fn(&Dim::isSameAs));
  }

  /// `value`, broadcast to `shape`.
  Tensor materialize(size_t value, const Shape &shape) {
    llvm::SetVector<size_t> leaves;
    DenseSet<size_t> seen;
    findLeaves(value, varies[value], leaves, seen);
    auto inputs = llvm::map_to_vector<4>(
        leaves, [&](size_t leaf) { return tensorOf(leaf); });
    if (leaves.contains(value) && areSame(inputs.front().shape, shape))
      return inputs.front();
    Tensor tensor =
        map(ctx, inputs, steps[value].dtype, shape, [&](ValueRange elements) {
          DenseMap<size_t, Value> scalars;
          for (auto [leaf, element] : llvm::zip_equal(leaves, elements))
            scalars[leaf] = element;
          return emitScalar(value, scalars);
        });
    if (areSame(shape, shapeOver(varies[value])))
      tensors[value] = tensor;
    return tensor;
  }

  LoweringContext &ctx;
  const MapReduce &form;
  const std::vector<ElementProgram::Step> &steps;
  /// By value: the axes that it varies over, and its tensor once it has one.
  std::vector<uint64_t> varies;
  std::vector<std::optional<Tensor>> tensors;
};

} // namespace

Status convertMapReduce(LoweringContext &ctx) {
  OPFORGE_ASSIGN(MapReduce form, describeMapReduce(ctx, ctx.output(0).shape));
  auto computes = [](const ElementProgram::Step &step) {
    return step.as<Primitive>() && !step.is(Primitive::Select);
  };
  if (llvm::any_of(form.program.steps, computes))
    OPFORGE_TRY(checkArithmeticTypes(ctx));
  ProgramConverter(ctx, form).addResults();
  return {};
}

} // namespace opforge::npu::upstream
