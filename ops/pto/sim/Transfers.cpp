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
  int64_t elements = global.arguments[view.argument].elements;
  int64_t reach = (tile.lines() - 1) * pitch + tile.length();
  if (view.offset < 0 || view.offset > elements - reach)
    throw Fault{
        fmt::format("spans {} elements from {} of argument {}, expected them "
                    "among its {}",
                    reach, view.offset, view.argument, elements)};
  return pitch;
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

void Core::load(const Tile &tile, const GlobalView &view) {
  int64_t pitch = checkView(view, tile);
  GlobalMemory::Argument &argument = global.arguments[view.argument];
  if (depth == Depth::Operands)
    return;
  int64_t bytes = tile.lineBytes();
  write(tile);
  for (int64_t line = 0; line < tile.lines(); ++line) {
    int64_t first = view.offset + line * pitch;
    int64_t address = tile.line(line);
    followGlobal(argument, first, tile.length(), /*isWrite=*/false);
    if (argument.data)
      std::copy_n(argument.data + first * tile.width(), bytes,
                  &buffer[address]);
    else
      std::fill_n(&buffer[address], bytes, std::byte{0});
    std::fill_n(&poison[address], bytes, 0);
    pad(tile, address + bytes, address + alignUp(bytes, kBlockBytes));
  }
}

void Core::store(const GlobalView &view, const Tile &tile, bool isAtomic) {
  int64_t pitch = checkView(view, tile);
  GlobalMemory::Argument &argument = global.arguments[view.argument];
  if (!argument.isOutput)
    throw Fault{fmt::format("writes argument {}, expected one that has {}",
                            view.argument, kOutputAttr.str())};
  if (depth == Depth::Operands)
    return;
  int64_t bytes = tile.lineBytes();
  read(tile);
  traffic[indexOf(Pipe::MTE3)] += tile.lines() * bytes;
  if (!argument.lastStores.empty())
    global.stores.push_back({number, current, isAtomic});
  for (int64_t line = 0; line < tile.lines(); ++line) {
    int64_t first = view.offset + line * pitch;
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
    followGlobal(argument, first, tile.length(), /*isWrite=*/true);
    if (!argument.data)
      continue;
    std::byte *out = argument.data + first * tile.width();
    if (isAtomic)
      applyToRow(Instruction::Add, tile.dtype, out, out,
                 &buffer[tile.line(line)], tile.length());
    else
      std::copy_n(&buffer[tile.line(line)], bytes, out);
  }
}

} // namespace opforge::pto
