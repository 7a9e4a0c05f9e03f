// A matrix product or a convolution, in the one form that the cube runs.

#ifndef OPFORGE_TILING_CHIP_PRODUCT_H
#define OPFORGE_TILING_CHIP_PRODUCT_H

#include "opforge/tiling/chip/Schemes.h"
#include "opforge/tiling/fusion/Fusion.h"
#include "opforge/tiling/ops/nn/Conv.h"
#include "opforge/tiling/ops/nn/MatMul.h"

namespace opforge::chip {

using CubeJob = CubeKernel::Job;

struct Product {
  /// A move through workspace, for a tensor that the cube cannot read or write
  /// as it is stored.
  struct Staging {
    size_t input;
    StridedMap map;
    /// Of the workspace, in the map's type.
    int64_t elements;
  };

  /// Whether a plan is of either kind.
  static bool describes(const Plan &plan);
  static Result<Product> of(const Plan &plan, Sizes sizes);

  /// Takes in an epilogue that is no more than a bias and a Relu, and adds the
  /// bias to the task's inputs, whose numbers `all` has. False if it is more.
  bool absorb(const MapReduceLoops &epilogue, std::span<const size_t> all,
              Task &task);

  /// Adds the workspace to `task`, and calls `move` for each staging and
  /// `multiply` between them, with the task's inputs and outputs set for it.
  Status walk(Task &task,
              const std::function<Status(const Plan &, Task &)> &move,
              const std::function<Status(Task &)> &multiply) const;

  /// The multiplications that its result needs, without those of padding.
  double multiplications = 0;
  DType dtype = DType::F16;
  DType resultType = DType::F16;
  bool hasBias = false;
  /// The result's columns, and whether its storage has no padding.
  int64_t columns = 0;
  bool isDense = false;
  /// Neither has tiles yet. A last slab that lacks groups is a second job.
  CubeKernel kernel;
  std::vector<CubeJob> jobs;
  std::vector<Staging> before;
  std::optional<Staging> after;
};

/// The cube has no conversion of a bias in bf16, so a move widens it.
inline DType biasTypeOf(DType dtype) {
  return dtype == DType::BF16 ? DType::F32 : dtype;
}

/// For the task that `walk` gives to `multiply`.
Result<Candidates> listCandidates(const Product &product, const Task &task);
Result<std::vector<KernelClass>> openKernels(const Product &product,
                                             const Task &task);

} // namespace opforge::chip

#endif // OPFORGE_TILING_CHIP_PRODUCT_H
