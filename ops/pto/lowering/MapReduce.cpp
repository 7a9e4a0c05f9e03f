// Runs a vector program on each tile. Most instructions see a tile as one long
// row, gaps and all. Only those that broadcast or reduce see its rows.

#include "opforge/ops/pto/lowering/Schemes.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;

namespace opforge::pto {
namespace {

using chip::Level;
using chip::MapReduceKernel;
using chip::VectorStep;

class MapReduceBuilder {
public:
  MapReduceBuilder(KernelBuilder &builder, const MapReduceKernel &kernel)
      : builder(builder), kernel(kernel), steps(kernel.program.steps),
        job(builder.entry<Job>(builder.header()[&chip::Header::jobs], 0)) {}

  void build() {
    addBuffers();
    builder.forEachTile(
        job[&Job::sweep], [&] { loadWhatTilesShare(); },
        [&](const Trips &trips) { runPhases(trips); });
  }

private:
  using Job = MapReduceKernel::Job;
  using Port = MapReduceKernel::Port;
  using Route = MapReduceKernel::Route;
  using Transfer = MapReduceKernel::Transfer;
  using Home = VectorStep::Home;

  /// A port's part of the buffer.
  struct Dock {
    const Port &port;
    Record<Transfer> transfer;
    /// Within its ring's buffers.
    int64_t offset = 0;
    Place table;
    /// On the current trip.
    Place window;
  };

  Ring *addDocks(ArrayRef<Port> ports, bool areReads,
                 std::vector<Dock> &docks) {
    int64_t bytes = 0;
    for (auto [index, port] : llvm::enumerate(ports)) {
      Dock &dock = docks.emplace_back(
          port,
          builder.entry<Transfer>(job[areReads ? &Job::reads : &Job::writes],
                                  static_cast<int64_t>(index)),
          bytes);
      int64_t own = storageBytes(port.dtype, port.window);
      if (port.isShared)
        dock.window = builder.addBuffer(fmt::format("shared{}", index), own);
      else
        bytes += own;
      if (port.route != Route::Direct)
        dock.table = builder.addBuffer(
            fmt::format("{}_table{}", areReads ? "in" : "out", index),
            storageBytes(DType::I32, kernel.gatheredBy(port, areReads)));
    }
    return areReads ? builder.addRing("in", bytes, Pipe::MTE2, Pipe::V)
                    : builder.addRing("out", bytes, Pipe::V, Pipe::MTE3);
  }

  void addBuffers() {
    in = addDocks(kernel.reads, /*areReads=*/true, reads);
    out = addDocks(kernel.writes, /*areReads=*/false, writes);
    for (const auto &temporary : kernel.program.temporaries)
      temporaries.push_back(builder.addBuffer(
          fmt::format("t{}", temporaries.size()), kernel.bytesOf(temporary)));
    scratch = builder.addBuffer("scratch", kernel.scratchBytes());
    widened = builder.addBuffer("widened", kernel.widenedBytes());
  }

  void load(const Dock &dock, const Trips &trips) {
    builder.load(dock.window,
                 builder.input(static_cast<int64_t>(dock.port.tensor)),
                 dock.transfer[&Transfer::patch], trips, dock.port.pitches);
  }

  void loadWhatTilesShare() {
    for (const Dock &dock : llvm::concat<Dock>(reads, writes)) {
      builder.loadTable(dock.table, dock.transfer[&Transfer::table]);
      if (dock.port.isShared)
        load(dock, {});
    }
  }

  void runPhases(const Trips &trips) {
    ArrayRef<VectorStep> rest = steps;
    for (const chip::VectorProgram::Phase &phase : kernel.program.phases) {
      ArrayRef<VectorStep> own = rest.drop_back(steps.size() - phase.end);
      rest = rest.drop_front(own.size());
      if (!phase.streams) {
        runSteps(own, trips);
        continue;
      }
      Index perPart = job[&Job::tripsInPart];
      Index begin = trips.loops.front().number * perPart;
      Index end = min(begin + perPart, job[&Job::innerTrips][0]);
      builder.forEachChunk(trips, job[&Job::innerTrips], begin, end,
                           [&](const Trips &inner) { runSteps(own, inner); });
    }
  }

  /// The docks that these steps use, in the ring's next buffer.
  template <typename Access>
  SmallVector<Dock *> acquire(ArrayRef<VectorStep> own, Ring *ring,
                              std::vector<Dock> &docks) {
    SmallVector<Dock *> used;
    for (const VectorStep &step : own)
      if (const auto *access = step.as<Access>();
          access && !docks[access->index].port.isShared)
        used.push_back(&docks[access->index]);
    Place buffer = used.empty() ? Place() : builder.acquire(*ring);
    for (Dock *dock : used)
      dock->window =
          buffer.from(dock->offset).first(dock->port.window, dock->port.dtype);
    return used;
  }

  void runSteps(ArrayRef<VectorStep> own, const Trips &trips) {
    tile = KernelBuilder::locate(job[&Job::tile], trips);
    SmallVector<Dock *> loaded = acquire<VectorStep::Read>(own, in, reads);
    for (const Dock *dock : loaded)
      load(*dock, trips);
    SmallVector<Dock *> stored = acquire<VectorStep::Write>(own, out, writes);
    for (const VectorStep &step : own) {
      if (const auto *instruction = step.as<Instruction>())
        run(*instruction, step);
      else if (const auto *read = step.as<VectorStep::Read>())
        bringIn(step, reads[read->index], trips);
      else if (const auto *write = step.as<VectorStep::Write>())
        handOver(steps[step.operands[0]], writes[write->index], trips);
      else
        builder.fill(placeOf(step), step.dtype, countAt(step.level),
                     job[&Job::numTerms]);
    }
    if (!loaded.empty())
      builder.release(*in);
    for (const Dock *dock : stored)
      builder.store(
          dock->window, builder.output(static_cast<int64_t>(dock->port.tensor)),
          dock->transfer[&Transfer::patch], trips, dock->port.pitches);
    if (!stored.empty())
      builder.release(*out);
  }

  Index countAt(Level level) const {
    if (level == Level::Tile)
      return tile->elements();
    return level == Level::Rows ? tile->rows : tile->columns;
  }

  Place placeOf(const VectorStep &value) const {
    if (value.home.kind != Home::Kind::Temporary)
      return (value.home.kind == Home::Kind::Input ? reads
                                                   : writes)[value.home.index]
          .window;
    const Place &place = temporaries[value.home.index];
    return value.dtype == DType::I1
               ? place
               : place.first(kernel.lanesAt(value.level), value.dtype);
  }

  /// A mask is `maskType`: ui8 to compare and select, and i16 for logic.
  Value asRow(const VectorStep &value, DType maskType = DType::I16) {
    Index count = countAt(value.level);
    if (value.dtype != DType::I1)
      return builder.row(placeOf(value), value.dtype, count);
    return builder.row(placeOf(value), maskType,
                       divideUp(count, storageBits(maskType)));
  }

  /// As an instruction that broadcasts or reduces takes it.
  Value asRows(const VectorStep &value, int64_t pitch) {
    if (value.level == Level::Rows)
      return builder.column(placeOf(value), value.dtype, tile->rows);
    return value.level == Level::Columns
               ? asRow(value)
               : builder.rows(placeOf(value), value.dtype, pitch, tile->rows,
                              tile->columns);
  }

  void run(Instruction instruction, const VectorStep &step) {
    Form form = infoOf(instruction).form;
    bool seesRows = (form >= Form::WithRows && form <= Form::OfColumns) ||
                    instruction == Instruction::RepeatRows ||
                    instruction == Instruction::RepeatColumns;
    if (seesRows)
      return builder.choose(
          tile->bufferPitch, kernel.pitches,
          [&](int64_t pitch) { runOnRows(instruction, step, pitch); });
    if (instruction == Instruction::Fill) {
      bool isMask = step.dtype == DType::I1;
      auto bits = static_cast<int64_t>(step.scalar);
      return builder.fill(placeOf(step), isMask ? DType::I16 : step.dtype,
                          divideUp(countAt(step.level), isMask ? 16 : 1),
                          isMask ? -bits : bits);
    }

    DType maskType = form == Form::Own ? DType::UI8 : DType::I16;
    SmallVector<Value> operands{asRow(step, maskType)};
    for (size_t operand : step.operands)
      operands.push_back(asRow(steps[operand], maskType));
    if (form == Form::WithScalar || instruction == Instruction::CompareScalar)
      operands.push_back(
          builder.constant(steps[step.operands[0]].dtype, step.scalar));
    if (instruction == Instruction::Select)
      operands.push_back(
          builder.row(scratch.first(8, DType::UI32), DType::UI32, 8));
    // The dialect's enums are in the order of the program's.
    auto comparison = static_cast<Comparison>(step.comparison);
    llvm::TypeSwitch<Operation *>(builder.emit(instruction, operands))
        .Case<CompareOp, CompareScalarOp>(
            [&](auto op) { op.setComparison(comparison); })
        .Case([&](ConvertOp op) {
          op.setRounding(static_cast<Rounding>(step.rounding));
        });
  }

  void runOnRows(Instruction instruction, const VectorStep &step,
                 int64_t pitch) {
    SmallVector<Value> operands{asRows(step, pitch)};
    for (size_t operand : step.operands)
      operands.push_back(asRows(steps[operand], pitch));
    Form form = infoOf(instruction).form;
    if (form == Form::OfRows)
      operands.push_back(
          builder.rows(scratch.first(kernel.lanesAt(Level::Tile), step.dtype),
                       step.dtype, pitch, tile->rows, tile->columns));
    if (form == Form::WithRows) {
      int64_t count =
          kernel.lanesAt(Level::Rows) * kBlockBytes / chip::widthOf(step.dtype);
      operands.push_back(
          builder.row(scratch.first(count, step.dtype), step.dtype, count));
    }
    builder.emit(instruction, operands);
  }

  /// Between a window and a value, which differ in type only for bytes.
  void pass(const Place &to, DType toType, const Place &from, DType fromType,
            Index count) {
    if (toType != fromType)
      return builder.convert(to, toType, from, fromType, count);
    int64_t halves = toType == DType::I64 ? 2 : 1;
    DType moved = halves == 2 ? DType::I32 : toType;
    builder.emit(Instruction::Move, {builder.row(to, moved, count * halves),
                                     builder.row(from, moved, count * halves)});
  }

  void gather(const Place &to, const Place &from, const Dock &dock, DType dtype,
              Index count) {
    bool isPairs = dtype == DType::I64;
    builder.gather(to, from, dock.table, scratch, isPairs ? DType::I32 : dtype,
                   count * (isPairs ? 2 : 1));
  }

  void route(const Dock &dock, KernelBuilder::Body direct,
             KernelBuilder::Body gathered) {
    if (dock.port.route != Route::Either)
      return dock.port.route == Route::Direct ? direct() : gathered();
    builder.ifLess(0, dock.transfer[&Transfer::table][&chip::List::count],
                   gathered, direct);
  }

  static Index windowElements(const Dock &dock, const Trips &trips) {
    return KernelBuilder::locate(dock.transfer[&Transfer::patch], trips)
        .elements();
  }

  void bringIn(const VectorStep &value, const Dock &dock, const Trips &trips) {
    if (value.home.kind == Home::Kind::Input)
      return;
    Index count = countAt(value.level);
    DType stored = dock.port.dtype;
    route(
        dock,
        [&] { pass(placeOf(value), value.dtype, dock.window, stored, count); },
        [&] {
          Place source = dock.window;
          if (stored != value.dtype) {
            source = widened.first(dock.port.window, value.dtype);
            pass(source, value.dtype, dock.window, stored,
                 windowElements(dock, trips));
          }
          gather(placeOf(value), source, dock, value.dtype, count);
        });
  }

  void handOver(const VectorStep &value, const Dock &dock, const Trips &trips) {
    if (value.home ==
        Home{Home::Kind::Output, static_cast<size_t>(&dock - writes.data())})
      return;
    DType stored = dock.port.dtype;
    route(
        dock,
        [&] {
          pass(dock.window, stored, placeOf(value), value.dtype,
               countAt(value.level));
        },
        [&] {
          Index count = windowElements(dock, trips);
          Place result = stored == value.dtype
                             ? dock.window
                             : widened.first(dock.port.window, value.dtype);
          gather(result, placeOf(value), dock, value.dtype, count);
          if (stored != value.dtype)
            pass(dock.window, stored, result, value.dtype, count);
        });
  }

  KernelBuilder &builder;
  const MapReduceKernel &kernel;
  const std::vector<VectorStep> &steps;
  Record<Job> job;
  Ring *in = nullptr;
  Ring *out = nullptr;
  std::vector<Dock> reads;
  std::vector<Dock> writes;
  std::vector<Place> temporaries;
  Place scratch;
  Place widened;
  /// On the current trip.
  std::optional<Window> tile;
};

} // namespace

void build(KernelBuilder &builder, const chip::KernelClass &,
           const MapReduceKernel &kernel) {
  MapReduceBuilder(builder, kernel).build();
}

} // namespace opforge::pto
