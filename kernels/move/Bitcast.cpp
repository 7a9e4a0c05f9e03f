// Copies the bytes of a Bitcast.

#include "opforge/kernels/launch/Engines.h"

namespace opforge {
namespace {

class BitcastKernel : public Kernel {
public:
  using Kernel::Kernel;

  Status run(const KernelArgs &args) const override {
    forEachTile(args, [&](size_t, const Box &box) {
      std::copy_n(args.inputs[0] + box[0].begin, box[0].size(),
                  args.outputs[0] + box[0].begin);
    });
    return {};
  }
};

} // namespace

std::unique_ptr<Kernel> makeBitcastKernel(const Plan &plan) {
  return std::make_unique<BitcastKernel>(plan);
}

} // namespace opforge
