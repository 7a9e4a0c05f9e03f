#include "opforge/tiling/common/Lines.h"

#include "opforge/registry/Axes.h"

namespace opforge {

Result<Lines> linesAlong(const TilingContext &ctx, int64_t axis) {
  Ints sizes = ctx.inputSizes(0);
  OPFORGE_ASSIGN(size_t index, normalizeAxis(axis, sizes.size()));
  std::span all(sizes);
  return Lines{product(all.first(index)), sizes[index],
               product(all.subspan(index + 1))};
}

std::vector<std::string> Lines::describeAxes(std::string_view verb) const {
  return {
      fmt::format("keep {} step {}", outer, size * inner),
      fmt::format("keep {} step 1, {} {} step {}", inner, verb, size, inner)};
}

Result<Plan> tileLines(const TilingContext &ctx, Loops loops,
                       const Lines &lines) {
  const Target &target = ctx.getTarget();
  DType dtype = ctx.dtype(0);
  DType wide = accumulatorOf(dtype);
  int64_t held = std::max<int64_t>(lines.size, 1);
  // Input and output are each held twice, and once more if they are widened.
  auto bufferBytes = [&](const Ints &tile) {
    Ints block =
        lines.inner == 1 ? Ints{tile[0], held} : Ints{tile[0], held, tile[1]};
    return 2 * kDoubleBuffer * alignedTileBytes(block, dtype, target) +
           (wide == dtype ? 0 : alignedTileBytes(block, wide, target));
  };

  int64_t bytesMoved = 0;
  for (const TensorDesc &input : ctx.getInputs())
    bytesMoved += input.numBytes();
  for (size_t output = 0; output < ctx.getDef().getOutputs().size(); ++output)
    bytesMoved += ctx.output(output).numBytes();

  // Fewer strided lines side by side would waste most of each read.
  constexpr int64_t kLeastColumns = 16;
  Ints least{1, std::clamp<int64_t>(lines.inner, 1, kLeastColumns)};
  while (held > 1 && bufferBytes(least) > target.bufferBytes)
    held = divideCeil(held, 2);
  return ctx.tile(std::move(loops),
                  {{lines.outer, lines.inner}, bytesMoved, dtype, bufferBytes});
}

} // namespace opforge
