#include "opforge/kernels/product/ProductKernel.h"

#include "opforge/kernels/product/Tuning.h"

#include <atomic>

namespace opforge {

std::unique_ptr<Kernel> findProductKernel(const ProductLaunch &launch) {
  if (launch.product.grids.empty())
    return nullptr;
  for (auto make : {makeFloatMatMulKernel, makeDepthwiseKernel,
                    makeWinogradKernel, makeDirectConvKernel})
    if (std::unique_ptr<Kernel> kernel = make(launch))
      return kernel;
  return nullptr;
}

ProductKernel::ProductKernel(const ProductLaunch &launch, bool hasBias,
                             int64_t granule, const CutAxes &axes)
    : Kernel(launch.plan), inputs(launch.inputs), hasBias(hasBias), axes(axes),
      epilogue(launch.epilogue ? Epilogue(*launch.epilogue, granule)
                               : Epilogue()),
      mostThreads(std::max(defaultThreadCount(),
                           static_cast<int>(launch.plan.blockDim()))) {
  reserve(epilogue.program ? epilogue.program->scratchBytes : 0);
}

int64_t ProductKernel::reserve(int64_t bytes) {
  return std::exchange(partBytes, partBytes + alignUp(bytes, kLineBytes));
}

bool ProductKernel::runParts(const KernelArgs &args) const {
  Cut cut(axes, std::clamp(args.threads, 1, mostThreads),
          [](const CutSizes &sizes) {
            auto rows = static_cast<double>(sizes[1]);
            auto columns = static_cast<double>(sizes[2]);
            return static_cast<double>(sizes[0]) *
                   (rows * columns +
                    product_tuning::kReadCost * (rows + columns));
          });
  std::byte *workspace = alignToLine(args.workspace);
  std::atomic<bool> allSucceeded = true;
  parallelFor(cut.size(), args.threads, [&](int64_t begin, int64_t end) {
    std::byte *scratch = workspace + begin * partBytes;
    std::optional<map_reduce::BlockRunner> rest;
    if (epilogue.program)
      rest.emplace(*epilogue.program, args, scratch);
    for (int64_t index = begin; index < end; ++index)
      if (!runPart(
              {cut[index], args, args.inputs[inputs[0]], args.inputs[inputs[1]],
               hasBias ? args.inputs[inputs[2]] : nullptr, args.outputs[0],
               scratch, epilogue.finishFor(args), rest ? &*rest : nullptr}))
        allSucceeded = false;
  });
  return allSucceeded;
}

} // namespace opforge
