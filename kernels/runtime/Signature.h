// What a program states about the sizes of its arguments and results.

#ifndef OPFORGE_KERNELS_RUNTIME_SIGNATURE_H
#define OPFORGE_KERNELS_RUNTIME_SIGNATURE_H

#include "opforge/registry/TensorDesc.h"

namespace opforge {

/// Expressions are text, as `parseDim` reads it, over the names of `dims`.
struct Signature {
  /// An axis of an argument's origin shape. Axes of one name have one size.
  struct NamedAxis {
    std::string name;
    size_t argument;
    size_t axis;
  };
  struct Requirement {
    std::string condition;
    /// Starts with a place in the source.
    std::string message;
  };
  /// For a size that the shape rules alone would not predict.
  struct ResultSize {
    size_t result;
    size_t axis;
    std::string size;
  };

  std::vector<NamedAxis> dims;
  std::vector<Requirement> requirements;
  std::vector<ResultSize> resultSizes;

  /// `sizes` are those of `dims`.
  Status check(std::span<const int64_t> sizes) const;
  /// Fills in the unknown dims of `results` that have an expression.
  void complete(std::span<TensorDesc> results,
                std::span<const int64_t> sizes) const;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_RUNTIME_SIGNATURE_H
