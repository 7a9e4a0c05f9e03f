// What the f32 convolutions and matrix products share: a part for each thread,
// its scratch memory, and the epilogue. A plan's tiles describe its target, and
// are not followed.

#ifndef OPFORGE_KERNELS_PRODUCT_PRODUCTKERNEL_H
#define OPFORGE_KERNELS_PRODUCT_PRODUCTKERNEL_H

#include "opforge/kernels/elementwise/BlockRunner.h"
#include "opforge/kernels/launch/Workspace.h"
#include "opforge/kernels/move/Rows.h"
#include "opforge/kernels/product/Cut.h"
#include "opforge/kernels/product/Epilogue.h"

namespace opforge {

struct ProductLaunch {
  /// The launch's own, and that of the product in it.
  const Plan &plan;
  const Plan &product;
  /// Which of the launch's inputs are the two operands, and any bias.
  std::array<size_t, 3> inputs{0, 1, 2};
  /// A map-reduce plan.
  const Plan *epilogue = nullptr;
};

// Each of these is null for types, formats or sizes that it does not take.
std::unique_ptr<Kernel> makeDirectConvKernel(const ProductLaunch &launch);
std::unique_ptr<Kernel> makeWinogradKernel(const ProductLaunch &launch);
std::unique_ptr<Kernel> makeDepthwiseKernel(const ProductLaunch &launch);
std::unique_ptr<Kernel> makeFloatMatMulKernel(const ProductLaunch &launch);
/// The first of those that takes it.
std::unique_ptr<Kernel> findProductKernel(const ProductLaunch &launch);

class ProductKernel : public Kernel, public SizesOwnWorkspace {
public:
  int64_t workspaceBytes() const override {
    return kLineBytes + mostThreads * partBytes;
  }
  Status run(const KernelArgs &args) const override {
    runParts(args);
    return {};
  }

protected:
  /// What one thread works with.
  struct Part {
    /// Of the batches, the rows and the columns.
    CutBox box;
    const KernelArgs &args;
    const std::byte *left;
    const std::byte *right;
    /// Null if there is none.
    const std::byte *bias;
    std::byte *out;
    std::byte *scratch;
    Finish finish;
    /// Null if `finish` is the whole epilogue.
    map_reduce::BlockRunner *rest;
  };

  /// `granule` is as `Epilogue` takes it.
  ProductKernel(const ProductLaunch &launch, bool hasBias, int64_t granule,
                const CutAxes &axes);

  /// For a constructor. Returns the offset in each part's scratch memory.
  int64_t reserve(int64_t bytes);

  /// Whether every part returned true.
  bool runParts(const KernelArgs &args) const;
  virtual bool runPart(const Part &part) const = 0;

private:
  std::array<size_t, 3> inputs;
  bool hasBias;
  CutAxes axes;
  Epilogue epilogue;
  int mostThreads;
  int64_t partBytes = 0;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_PRODUCT_PRODUCTKERNEL_H
