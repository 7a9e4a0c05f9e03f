// Loads a tile, rearranges it, and stores it, while the next is on its way.

#include "opforge/ops/pto/lowering/Schemes.h"
#include "opforge/tiling/chip/TapTiles.h"

#include <mlir/Dialect/MemRef/IR/MemRef.h>

using namespace mlir;

namespace opforge::pto {
namespace {

using chip::MoveKernel;
using chip::Patch;
using chip::Way;

class MoveBuilder {
public:
  MoveBuilder(KernelBuilder &builder, const chip::KernelClass &signature,
              const MoveKernel &kernel)
      : builder(builder), kernel(kernel), dtype(signature.outputs.front()),
        width(chip::widthOf(dtype)), hasInputs(!signature.inputs.empty()) {}

  void build() {
    const chip::Room &room = kernel.room;
    bool onlyFills = kernel.ways == std::set{Way::Fill};
    bool onlyCopies = room.output == 0;
    in = builder.addRing("in", room.input, Pipe::MTE2,
                         onlyCopies ? Pipe::MTE3 : Pipe::V);
    table = builder.addBuffer("table", room.tables);
    scratch = builder.addBuffer("scratch", room.scratch);
    if (onlyFills)
      filled = builder.addBuffer("fill", room.output);
    else
      out = builder.addRing("out", room.output, Pipe::V, Pipe::MTE3);
    picked = builder.addBuffer("picked", room.picked);
    widened = builder.addBuffer("widened", room.widened);
    builder.forEach<Job>(builder.header()[&chip::Header::jobs],
                         [&](Record<Job> job) {
                           if (onlyFills)
                             return fillTiles(job);
                           onlyCopies ? copyTiles(job) : rearrangeTiles(job);
                         });
  }

private:
  using Job = MoveKernel::Job;
  using Filler = MoveKernel::Filler;

  void fillTiles(Record<Job> job) {
    builder.forEachTile(
        job[&Job::sweep],
        [&] {
          fill(filled, KernelBuilder::locate(job[&Job::store], {}).elements(),
               job[&Job::fills][0]);
        },
        [&](const Trips &trips) { store(filled, job, trips); });
  }

  void copyTiles(Record<Job> job) {
    builder.forEachTile(job[&Job::sweep], nullptr, [&](const Trips &trips) {
      Place tile = load(job, trips);
      store(tile, job, trips);
      builder.release(*in);
    });
  }

  void rearrangeTiles(Record<Job> job) {
    Index way = job[&Job::way];
    auto prepare = [&] {
      builder.loadTable(table, job[&Job::table]);
      if (kernel.hasFill && in)
        builder.ifLess(0, job[&Job::hasFill], [&] { placeFill(job); });
    };
    builder.forEachTile(job[&Job::sweep], prepare, [&](const Trips &trips) {
      bool loads = in && !way.is(static_cast<int64_t>(Way::Fill));
      Place source = loads ? load(job, trips) : Place();
      Place result = builder.acquire(*out);
      Index count = KernelBuilder::locate(job[&Job::store], trips).elements();
      std::set<int64_t> ways;
      for (Way possible : kernel.ways)
        ways.insert(static_cast<int64_t>(possible));
      builder.choose(way, ways, [&](int64_t chosen) {
        rearrange(static_cast<Way>(chosen), result, source, count, job);
      });
      if (loads)
        builder.release(*in);
      store(result, job, trips);
      builder.release(*out);
    });
  }

  void placeFill(Record<Job> job) {
    builder.note("The table points at the first block for fill.");
    KernelBuilder::writeBoth(*in, [&](const Place &buffer) {
      for (int half = 0; half < (kernel.movesPairs ? 2 : 1); ++half)
        fill(buffer.from(half * kBlockBytes).first(kBlockBytes / width, dtype),
             kBlockBytes / width, job[&Job::fills][half]);
    });
  }

  void fill(const Place &place, Index count, Record<Filler> filler) {
    Index tensor = hasInputs ? filler[&Filler::tensor] : chip::kNone;
    builder.ifLess(
        tensor, 0,
        [&] { builder.fill(place, dtype, count, filler[&Filler::bits]); },
        [&] {
          Value memory = builder.input(tensor);
          Value scalar = memref::LoadOp::create(
              builder, memory, filler[&Filler::offset].get(builder));
          builder.emit(Instruction::Fill,
                       {builder.row(place, dtype, count), scalar});
        });
  }

  Place window(const Place &buffer) const {
    return buffer.from(kernel.hasFill ? chip::kFillBytes : 0);
  }

  Place load(Record<Job> job, const Trips &trips) {
    Place buffer = builder.acquire(*in);
    if (!hasInputs)
      return buffer;
    builder.forEach<Patch>(job[&Job::loads], [&](Record<Patch> patch) {
      Place place = kernel.interleaves ? buffer.from(patch[&Patch::address])
                                       : window(buffer);
      builder.load(place, builder.input(patch[&Patch::tensor]), patch, trips,
                   kernel.loadPitches);
    });
    return buffer;
  }

  void store(const Place &place, Record<Job> job, const Trips &trips) {
    Record<Patch> patch = job[&Job::store];
    builder.store(place, builder.output(patch[&Patch::tensor]), patch, trips,
                  kernel.storePitches);
  }

  void rearrange(Way way, const Place &result, const Place &source, Index count,
                 Record<Job> job) {
    switch (way) {
    case Way::Fill:
      return fill(result, count, job[&Job::fills][0]);
    case Way::Copy: {
      int64_t most = result.bytes / width;
      builder.emit(
          Instruction::Move,
          {builder.row(result, dtype, count),
           builder.row(window(source).first(most, dtype), dtype, count)});
      return;
    }
    case Way::Transpose:
      return transpose(result, window(source));
    case Way::GatherBlocks:
      return builder.gatherBlocks(
          result.first(std::min(result.bytes, 8 * table.bytes) / width, dtype),
          source, table, dtype, count);
    case Way::Gather:
      return gather(result, source, count, job);
    }
  }

  /// A last tile is turned whole, and its unused part is not stored.
  void transpose(const Place &result, const Place &source) {
    auto [rows, columns, sourcePitch, resultPitch] = *kernel.transposition;
    builder.emit(Instruction::Transpose,
                 {builder.rows(result, dtype, resultPitch, columns, rows),
                  builder.rows(source, dtype, sourcePitch, rows, columns),
                  builder.row(scratch, dtype, scratch.bytes / width)});
  }

  void gather(const Place &result, const Place &source, Index count,
              Record<Job> job) {
    int64_t most = std::min(result.bytes / width,
                            std::min(table.bytes, scratch.bytes) / 4);
    if (width > 1)
      return builder.gather(result.first(most, dtype), source, table, scratch,
                            dtype, count);
    builder.note("Bytes are gathered as f16.");
    Place halves = picked.first(std::min(most, picked.bytes / 2), DType::F16);
    builder.convert(widened, DType::F16, source, dtype, job[&Job::reach]);
    builder.gather(halves, widened, table, scratch, DType::F16, count);
    builder.convert(result, dtype, halves, DType::F16, count);
  }

  KernelBuilder &builder;
  const MoveKernel &kernel;
  DType dtype;
  int64_t width;
  bool hasInputs;
  Ring *in = nullptr;
  Ring *out = nullptr;
  Place table;
  Place scratch;
  Place filled;
  Place picked;
  Place widened;
};

} // namespace

void build(KernelBuilder &builder, const chip::KernelClass &signature,
           const MoveKernel &kernel) {
  MoveBuilder(builder, signature, kernel).build();
}

} // namespace opforge::pto
