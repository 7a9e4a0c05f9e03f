// Loads a row for each index, and stores a tile of them.

#include "opforge/ops/pto/lowering/Schemes.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>

using namespace mlir;

namespace opforge::pto {

using chip::RowGatherKernel;

/// Where the input has the row that the output's row `number` copies.
static Index findSourceRow(KernelBuilder &builder,
                           Record<RowGatherKernel::Job> job, Index number,
                           bool allowsNegative) {
  using Job = RowGatherKernel::Job;
  Index count = job[&Job::count];
  Index size = job[&Job::size];
  Index slab = number / count;
  Index place = slab / job[&Job::outer] * count + number % count;
  Value stored =
      memref::LoadOp::create(builder, builder.input(1), place.get(builder));
  Index index = builder.wrap(
      arith::IndexCastOp::create(builder, builder.getIndexType(), stored));
  if (allowsNegative)
    index = index + ifBelow(index, 0, size, 0);
  Index nearest = min(max(index, 0), size - 1);
  RequireOp::create(
      builder, arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                                     nearest.get(builder), index.get(builder)));
  return slab * size + nearest;
}

void build(KernelBuilder &builder, const chip::KernelClass &signature,
           const RowGatherKernel &kernel) {
  using Job = RowGatherKernel::Job;
  using chip::Patch;
  DType dtype = signature.outputs.front();
  Ring &ring =
      *builder.addRing("rows", kernel.tileBytes, Pipe::MTE2, Pipe::MTE3);
  Record<Job> job =
      builder.entry<Job>(builder.header()[&chip::Header::jobs], 0);
  builder.forEachTile(job[&Job::sweep], nullptr, [&](const Trips &trips) {
    Place buffer = builder.acquire(ring);
    Record<Patch> shape = job[&Job::tile];
    Window tile = KernelBuilder::locate(shape, trips);
    Index firstRow =
        trips.loops[chip::kTileLoops - 2].number * shape[&Patch::rows];
    Index firstColumn =
        trips.loops[chip::kTileLoops - 1].number * shape[&Patch::columns];
    builder.loop(0, tile.rows, /*isUniform=*/false, [&](Index row) {
      Index source =
          findSourceRow(builder, job, firstRow + row, kernel.allowsNegative);
      Index offset = source * job[&Job::inner] + firstColumn;
      builder.choose(tile.bufferPitch, kernel.pitches, [&](int64_t pitch) {
        Place place = pitch == 0 ? buffer
                                 : buffer.from(row * storageBytes(dtype, pitch))
                                       .first(pitch, dtype);
        builder.loadRow(place, builder.input(0), offset, tile.columns);
      });
    });
    builder.store(buffer, builder.output(0), job[&Job::store], trips,
                  kernel.storePitches);
    builder.release(ring);
  });
}

} // namespace opforge::pto
