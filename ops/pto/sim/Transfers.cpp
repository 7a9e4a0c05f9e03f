// TLOAD and TSTORE.

#include "opforge/ops/pto/sim/Arithmetic.h"
#include "opforge/ops/pto/sim/Core.h"
#include "opforge/registry/Math.h"

using namespace mlir;

namespace opforge::pto {

/// Returns the pitch.
int64_t Core::checkView(const GlobalView &view, const Tile &tile) const {
  if (view.rows != tile.rows || view.columns != tile.columns)
    throw Fault{fmt::format(
        "has a view of {}x{}, expected {}x{} (the tile's valid shape)",
        view.rows, view.columns, tile.rows, tile.columns)};
  auto [pitch, step] = tile.type.isRowMajor()
                           ? std::pair(view.rowStride, view.columnStride)
                           : std::pair(view.columnStride, view.rowStride);
  if (step != 1)
    throw Fault{
        fmt::format("has the stride {} on its contiguous axis, expected 1: "
                    "the device ignores it",
                    step)};
  if (pitch < tile.length() || !std::in_range<int32_t>(pitch))
    throw Fault{
        fmt::format("has the pitch {}, expected {} (the width) to 2^31-1",
                    pitch, tile.length())};
  if (int64_t gap = (pitch - tile.length()) * tile.width();
      target.isa == Isa::A2A3 && !std::in_range<uint32_t>(gap))
    throw Fault{fmt::format(
        "leaves {} bytes between rows, expected fewer than 2^32 on {}", gap,
        target.name)};
  if (target.isa == Isa::A2A3 && tile.lines() >= kRowLimit)
    throw Fault{fmt::format(
        "moves {} {}, expected fewer than {} on {}", tile.lines(),
        tile.type.isRowMajor() ? "rows" : "columns", kRowLimit, target.name)};
  requireInside(view, (tile.lines() - 1) * pitch + tile.length());
  return pitch;
}

void Core::requireInside(const GlobalView &view, int64_t reach) const {
  int64_t elements = global.arguments[view.argument].elements;
  if (view.offset < 0 || view.offset > elements - reach)
    throw Fault{
        fmt::format("spans {} elements from {} of argument {}, expected them "
                    "among its {}",
                    reach, view.offset, view.argument, elements)};
}

void Core::followGlobal(GlobalMemory::Argument &argument, int64_t first,
                        int64_t count, bool isWrite) {
  if (argument.lastStores.empty())
    return;
  uint32_t checked = 0;
  for (uint32_t &last : std::span(argument.lastStores).subspan(first, count)) {
    if (last != 0 && last != checked) {
      checked = last;
      const GlobalMemory::Store &earlier = global.stores[last - 1];
      bool bothAdd =
          isWrite && earlier.isAtomic && global.stores.back().isAtomic;
      if (earlier.core != number && !bothAdd)
        throw Fault{
            fmt::format(
                "on core {} {} element {} of an output, which 'pto.tstore' "
                "on core {} writes; expected one core to own it",
                number, isWrite ? "writes" : "reads",
                &last - argument.lastStores.data(), earlier.core),
            earlier.stamp.op, "the other store"};
      if (!bothAdd && !hazards.isDone(earlier.stamp))
        throw hazards.describeRace(earlier.stamp, isWrite, /*wasWrite=*/true,
                                   "global memory");
    }
    if (isWrite)
      last = global.stores.size();
  }
}

void Core::loadRun(int64_t address, const GlobalView &view, int64_t first,
                   int64_t count, DType dtype) {
  GlobalMemory::Argument &argument = global.arguments[view.argument];
  int64_t width = chip::widthOf(dtype);
  followGlobal(argument, first, count, /*isWrite=*/false);
  if (argument.data)
    std::copy_n(argument.data + first * width, count * width, &buffer[address]);
  else
    std::fill_n(&buffer[address], count * width, std::byte{0});
  std::fill_n(&poison[address], count * width, 0);
}

void Core::load(const Tile &tile, const GlobalView &view) {
  int64_t pitch = checkView(view, tile);
  if (depth == Depth::Operands)
    return;
  int64_t bytes = tile.lineBytes();
  write(tile);
  for (int64_t line = 0; line < tile.lines(); ++line) {
    int64_t address = tile.line(line);
    loadRun(address, view, view.offset + line * pitch, tile.length(),
            tile.dtype);
    pad(tile, address + bytes, address + alignUp(bytes, kBlockBytes));
  }
}

GlobalMemory::Argument &Core::outputOf(const GlobalView &view, bool isAtomic) {
  GlobalMemory::Argument &argument = global.arguments[view.argument];
  if (!argument.isOutput)
    throw Fault{fmt::format("writes argument {}, expected one that has {}",
                            view.argument, kOutputAttr.str())};
  if (depth > Depth::Operands && !argument.lastStores.empty())
    global.stores.push_back({number, current, isAtomic});
  return argument;
}

void Core::storeRun(GlobalMemory::Argument &output, int64_t first,
                    const std::byte *data, int64_t count, DType dtype,
                    bool isAtomic) {
  int64_t width = chip::widthOf(dtype);
  traffic[indexOf(current.pipe)] += count * width;
  followGlobal(output, first, count, /*isWrite=*/true);
  if (!output.data || !data)
    return;
  std::byte *out = output.data + first * width;
  if (isAtomic)
    applyToRow(Instruction::Add, dtype, out, out, data, count);
  else
    std::copy_n(data, count * width, out);
}

void Core::store(const GlobalView &view, const Tile &tile, bool isAtomic) {
  int64_t pitch = checkView(view, tile);
  GlobalMemory::Argument &output = outputOf(view, isAtomic);
  if (depth == Depth::Operands)
    return;
  int64_t bytes = tile.lineBytes();
  read(tile);
  for (int64_t line = 0; line < tile.lines(); ++line) {
    std::span marks = std::span(poison).subspan(tile.line(line), bytes);
    if (auto bad = std::ranges::find_if(marks, std::identity());
        bad != marks.end()) {
      std::array at{line, (bad - marks.begin()) / tile.width()};
      throw Fault{
          fmt::format(
              "stores poison from row {}, column {} of '{}', expected a "
              "value that came from a load or a scalar",
              at[tile.type.isRowMajor() ? 0 : 1],
              at[tile.type.isRowMajor() ? 1 : 0],
              AssignOp(tile.op).getBuffer().str()),
          tile.op, "the tile"};
    }
    storeRun(output, view.offset + line * pitch, &buffer[tile.line(line)],
             tile.length(), tile.dtype, isAtomic);
  }
}

} // namespace opforge::pto
