#include "opforge/kernels/elementwise/StripLoop.h"

#include "opforge/kernels/elementwise/LoopTable.h"

#include <algorithm>

namespace opforge {

bool StripLoop::runPadded(const Strip &strip) const {
  using Step = std::array<std::byte, kMaxStepBytes>;
  std::array<Step, kMaxStripInputs> inputs{};
  Step output;
  Strip padded{.out = output.data(), .length = lanes};
  for (int64_t row = 0; row < strip.rows; ++row) {
    for (size_t index = 0; index < kMaxStripInputs; ++index) {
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

StripLoop findInTable(std::span<const LoopEntry> table, std::string_view op,
                      DType dtype) {
  for (const LoopEntry &entry : table)
    if (StripLoop loop = entry.op == op ? entry.find(dtype) : StripLoop())
      return loop;
  return {};
}

StripLoop findStripLoop(std::string_view op, DType dtype) {
  // The other operators keep 0 and 1 in range as they are.
  if (dtype == DType::I1 && (op == "Add" || op == "Sub"))
    op = op == "Add" ? "LogicalOr" : "LogicalXor";
  for (auto *find :
       {findArithmeticLoop, findLogicLoop, findMathLoop, findScalarLoop})
    if (StripLoop loop = find(op, dtype))
      return loop;
  return {};
}

} // namespace opforge
