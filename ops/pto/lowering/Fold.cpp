// Sums, or takes the maximum of, one gather after another.

#include "opforge/ops/pto/lowering/Schemes.h"
#include "opforge/tiling/chip/TapTiles.h"

using namespace mlir;

namespace opforge::pto {
namespace {

using chip::FoldKernel;

class FoldBuilder {
public:
  FoldBuilder(KernelBuilder &builder, DType dtype, const FoldKernel &kernel)
      : builder(builder), kernel(kernel), dtype(dtype),
        in(*builder.addRing("in", kernel.room.input, Pipe::MTE2, Pipe::V)),
        tables(builder.addBuffer("tables", kernel.room.tables)),
        scratch(builder.addBuffer("scratch", kernel.room.scratch)),
        out(*builder.addRing("out", kernel.room.output, Pipe::V, Pipe::MTE3)),
        picked(builder.addBuffer("picked", kernel.room.picked)),
        widened(builder.addBuffer("widened", kernel.room.widened)),
        sums(builder.addBuffer("sums", kernel.room.sums)) {}

  void build() {
    builder.forEach<Job>(builder.header()[&chip::Header::jobs],
                         [&](Record<Job> job) {
                           auto prepare = [&] {
                             builder.loadTable(tables, job[&Job::tables]);
                             if (kernel.hasFill)
                               placeFills();
                           };
                           builder.forEachTile(job[&Job::sweep], prepare,
                                               [&](const Trips &trips) {
                                                 makeTile(job, trips);
                                               });
                         });
  }

private:
  using Job = FoldKernel::Job;
  using Term = FoldKernel::Term;
  using Tap = FoldKernel::Tap;

  void placeFills() {
    int64_t count = kBlockBytes / chip::widthOf(dtype);
    builder.note(
        "Tables point at the first two blocks where a source is missing.");
    KernelBuilder::writeBoth(in, [&](const Place &buffer) {
      for (auto [which, bits] : llvm::enumerate(kernel.fillBits))
        builder.fill(buffer.from(which * kBlockBytes).first(count, dtype),
                     dtype, count, static_cast<int64_t>(bits));
    });
  }

  /// Runs `body` for the jobs that sum only their borders, or for the others.
  void when(bool sumsBorders, Record<Job> job, KernelBuilder::Body body) {
    if (!kernel.sumsBorders.contains(sumsBorders))
      return;
    if (kernel.sumsBorders.size() == 1)
      return body();
    Index table = job[&Job::finalTable];
    sumsBorders ? builder.ifLess(chip::kNone, table, body)
                : builder.ifLess(table, 0, body);
  }

  void makeTile(Record<Job> job, const Trips &trips) {
    Index numSums = job[&Job::numSums];
    Place result = builder.acquire(out);
    builder.ifLess(0, numSums, [&] {
      builder.fill(sums, kernel.sumType, numSums, job[&Job::initialBits]);
    });
    builder.forEach<Term>(job[&Job::terms], [&](Record<Term> term) {
      builder.forEachChunk(
          trips, term[&Term::trips], 0, term[&Term::trips][0],
          [&](const Trips &inner) { addWindow(job, term, inner, result); });
    });
    when(/*sumsBorders=*/false, job, [&] {
      if (kernel.divides)
        combine(Instruction::Div, sums, tables.from(job[&Job::divisors]),
                numSums);
      narrow(result, numSums);
    });
    builder.store(result, builder.output(0), job[&Job::store], trips,
                  kernel.storePitches);
    builder.release(out);
  }

  void addWindow(Record<Job> job, Record<Term> term, const Trips &trips,
                 const Place &result) {
    Place source = builder.acquire(in);
    builder.load(source.from(chip::kFillBytes), builder.input(0),
                 term[&Term::load], trips, kernel.loadPitches);
    builder.forEach<Tap>(term[&Term::taps], [&](Record<Tap> tap) {
      Index count = tap[&Tap::count];
      gather(job, picked, source, tap[&Tap::table], count);
      const Place &terms = widened.bytes > 0 ? widened : picked;
      if (widened.bytes > 0)
        builder.convert(widened, kernel.sumType, picked, dtype, count);
      if (kernel.weighs)
        combine(Instruction::Mul, terms, tables.from(tap[&Tap::weights]),
                count);
      combine(kernel.arithmetic, sums, terms, count);
    });
    when(/*sumsBorders=*/true, job, [&] {
      builder.note("The sums join the input, and one gather makes the tile.");
      Index numSums = job[&Job::numSums];
      builder.ifLess(0, numSums, [&] {
        narrow(source.from(job[&Job::borderAddress]), numSums);
      });
      gather(job, result, source, job[&Job::finalTable],
             KernelBuilder::locate(job[&Job::store], trips).elements());
    });
    builder.release(in);
  }

  void gather(Record<Job> job, const Place &to, const Place &from, Index table,
              Index count) {
    std::set<int64_t> ways(kernel.gathersBlocks.begin(),
                           kernel.gathersBlocks.end());
    builder.choose(job[&Job::inBlocks], ways, [&](int64_t inBlocks) {
      if (inBlocks)
        builder.gatherBlocks(to, from, tables.from(table), dtype, count);
      else
        builder.gather(to, from, tables.from(table), scratch, dtype, count);
    });
  }

  /// With room for as many elements as there may be sums.
  Place likeSums(const Place &place, DType type) const {
    return place.first(sums.bytes / chip::widthOf(kernel.sumType), type);
  }

  void combine(Instruction arithmetic, const Place &into, const Place &other,
               Index count) {
    DType type = kernel.sumType;
    Value result = builder.row(likeSums(into, type), type, count);
    builder.emit(arithmetic, {result, result,
                              builder.row(likeSums(other, type), type, count)});
  }

  void narrow(const Place &place, Index count) {
    Place to = likeSums(place, dtype);
    if (dtype != kernel.sumType)
      return builder.convert(to, dtype, sums, kernel.sumType, count);
    builder.emit(Instruction::Move, {builder.row(to, dtype, count),
                                     builder.row(sums, dtype, count)});
  }

  KernelBuilder &builder;
  const FoldKernel &kernel;
  DType dtype;
  Ring &in;
  Place tables;
  Place scratch;
  Ring &out;
  Place picked;
  Place widened;
  Place sums;
};

} // namespace

void build(KernelBuilder &builder, const chip::KernelClass &signature,
           const FoldKernel &kernel) {
  FoldBuilder(builder, signature.outputs.front(), kernel).build();
}

} // namespace opforge::pto
