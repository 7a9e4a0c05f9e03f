#include "opforge/kernels/elementwise/StripLoop.h"

#include <algorithm>

namespace opforge {

bool StripLoop::runPadded(const Strip &strip) const {
  using Step = std::array<std::byte, kMaxStepBytes>;
  std::array<Step, kMaxStripInputs> inputs{};
  Step output;
  Strip padded{.out = output.data(), .length = lanes};
  for (int64_t row = 0; row < strip.rows; ++row) {
    for (size_t index = 0; index < kMaxStripInputs && inputWidths[index] > 0;
         ++index) {
      const Strip::Input &input = strip.inputs[index];
      std::copy_n(input.data + row * input.rowStride,
                  strip.length * inputWidths[index], inputs[index].data());
      padded.inputs[index] = {inputs[index].data()};
    }
    if (!function(padded))
      return false;
    int64_t bytes = strip.length * outputWidth;
    std::copy_n(output.data(), bytes, strip.out + row * bytes);
  }
  return true;
}

} // namespace opforge
