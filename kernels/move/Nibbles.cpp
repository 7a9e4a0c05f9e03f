// Packs bytes into 4-bit elements, and unpacks them.

#include "opforge/tiling/ops/move/Nibbles.h"

#include "opforge/kernels/launch/Engines.h"

namespace opforge {
namespace {

class NibblePackingKernel : public Kernel {
public:
  explicit NibblePackingKernel(const Plan &plan)
      : Kernel(plan), loops(plan.loops.get<NibbleLoops>()) {}

  Status run(const KernelArgs &args) const override {
    forEachTile(args, [&](size_t, const Box &tile) {
      (loops.packs ? pack : unpack)(args.inputs[0], args.outputs[0], tile[0],
                                    loops.elements);
    });
    return {};
  }

private:
  static constexpr std::byte kLow{0x0F};

  static void pack(const std::byte *in, std::byte *out, Range pairs,
                   int64_t elements) {
    int64_t whole = std::min(pairs.end, elements / 2);
    for (int64_t pair = pairs.begin; pair < whole; ++pair)
      out[pair] = (in[2 * pair] & kLow) | (in[2 * pair + 1] << 4);
    if (whole < pairs.end)
      out[whole] = in[2 * whole] & kLow;
  }

  static void unpack(const std::byte *in, std::byte *out, Range pairs,
                     int64_t elements) {
    int64_t whole = std::min(pairs.end, elements / 2);
    for (int64_t pair = pairs.begin; pair < whole; ++pair) {
      out[2 * pair] = in[pair] & kLow;
      out[2 * pair + 1] = in[pair] >> 4;
    }
    if (whole < pairs.end)
      out[2 * whole] = in[whole] & kLow;
  }

  const NibbleLoops &loops;
};

} // namespace

std::unique_ptr<Kernel> makeNibblePackingKernel(const Plan &plan) {
  return std::make_unique<NibblePackingKernel>(plan);
}

} // namespace opforge
