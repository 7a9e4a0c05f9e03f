// Element programs: the one form in which arithmetic reaches value propagation,
// the host's kernels, linalg and tile programs.

#ifndef OPFORGE_REGISTRY_ELEMENT_PROGRAM_H
#define OPFORGE_REGISTRY_ELEMENT_PROGRAM_H

#include "opforge/registry/Axes.h"
#include "opforge/registry/OpContext.h"

namespace opforge {

enum class Primitive : uint8_t {
#define OPFORGE_PRIMITIVE(Name, ...) Name,
#include "opforge/registry/element/Primitives.def"
};

struct PrimitiveInfo {
  enum class ResultType : uint8_t { Same, Bool, Any };

  Primitive primitive;
  std::string_view name;
  size_t numOperands;
  DTypeSet dtypes;
  ResultType result;
};

std::span<const PrimitiveInfo> allPrimitives();
inline const PrimitiveInfo &infoOf(Primitive primitive) {
  return allPrimitives()[static_cast<size_t>(primitive)];
}

/// A formula for which a back end may have something faster or more exact than
/// its primitives. None has to.
enum class Routine : uint8_t {
  Relu,
  PRelu,
  HardSigmoid,
  HardSwish,
  Sigmoid,
  Gelu,
  GeluTanh,
  Mish,
  IsInf,
  /// `(x - mean) * factor + offset`, in the type of `x`.
  Rescale,
  /// Along a row, in the type of `x`.
  Softmax,
  LogSoftmax,
  /// From `x`, gamma, beta and an f64 epsilon to `y` and the row's mean,
  /// variance and inverse deviation.
  Standardize,
};

/// A list in SSA form: step i makes value i, from values before it.
struct ElementProgram {
  struct Input {
    size_t index;
    bool operator==(const Input &) const = default;
  };
  struct Constant {
    uint64_t bits;
    bool operator==(const Constant &) const = default;
  };

  struct Step {
    /// A reduction folds its operand along the row, and stands for that one
    /// number at each of the row's elements.
    std::variant<Input, Constant, Primitive, Reduction> operation;
    DType dtype;
    std::vector<size_t> operands;
    /// Set if it may divide an integer by zero: the error that is then due.
    std::string fault;

    template <typename Kind>
    const Kind *as() const {
      return std::get_if<Kind>(&operation);
    }
    bool is(Primitive primitive) const {
      return as<Primitive>() && *as<Primitive>() == primitive;
    }
    bool operator==(const Step &) const = default;
  };

  /// Says that the steps from `operands` to `results` are a routine.
  struct RoutineUse {
    Routine routine;
    std::vector<size_t> operands;
    std::vector<size_t> results;
  };

  std::vector<Step> steps;
  std::vector<RoutineUse> routines;
  std::vector<size_t> results;

  bool mayFail() const;
  size_t countReductions() const;
  /// By value: whether it follows from reductions and constants alone.
  std::vector<bool> findPerRow() const;

  /// The f16 or bf16 value that `value` is the widening of, or else `value`.
  size_t beforeWidening(size_t value) const;
  /// If `value` is one operation on f16 or bf16 values, rounded back to their
  /// type: that operation, as a step in that type.
  std::optional<Step> asHalfStep(size_t value) const;
};

/// An operator as a program that runs at each position of a shape.
struct MapReduce {
  ElementProgram program;
  Shape space;
  /// The shape that each input is read as, which broadcasts to `space`.
  std::vector<Shape> inputs;
  /// A row runs along the axes from the first of these up to the second.
  size_t rowBegin = 0;
  size_t rowEnd = 0;
};

/// Runs the operator's formula.
Result<ElementProgram> buildProgram(const OpContext &op);

/// Whether the operator has a formula or a map-reduce rule.
bool isMapReduce(const OpDef &def);
/// Requires `isMapReduce`, known ranks, and the shape of the first output.
Result<MapReduce> describeMapReduce(const OpContext &op, const Shape &output);

} // namespace opforge

#endif // OPFORGE_REGISTRY_ELEMENT_PROGRAM_H
