#include "opforge/ops/pto/lowering/BlockBuilder.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

using namespace mlir;

namespace opforge::pto {

using chip::Header;
using chip::kTileLoops;
using chip::Patch;
using chip::Sweep;

BlockBuilder::BlockBuilder(func::FuncOp kernel, const chip::Block *known)
    : ImplicitLocOpBuilder(kernel.getLoc(), kernel.getContext()), known(known) {
  setInsertionPointToStart(kernel.addEntryBlock());
  arguments = kernel.getArguments();
}

Index BlockBuilder::word(Index at) {
  if (known && at.known())
    return known->words[*at.known()];
  Value words = arguments.drop_back().back();
  Value loaded = memref::LoadOp::create(*this, words, at.get(*this));
  return wrap(arith::IndexCastOp::create(*this, getIndexType(), loaded));
}

void BlockBuilder::loop(Index begin, Index end, bool isUniform,
                        function_ref<void(Index)> body) {
  if (begin.known() && end.is(*begin.known() + 1))
    return body(begin);
  Value first = begin.get(*this);
  Value last = end.get(*this);
  auto op = scf::ForOp::create(*this, first, last, Index(1).get(*this));
  if (isUniform)
    op->setAttr(kUniformAttr, getUnitAttr());
  InsertionGuard guard(*this);
  setInsertionPointToStart(op.getBody());
  body(wrap(op.getInductionVar()));
}

void BlockBuilder::forEachShort(Index count, function_ref<void(Index)> body) {
  constexpr int64_t kMostUnrolled = 4;
  if (count.known().value_or(kMostUnrolled + 1) > kMostUnrolled)
    return loop(0, count, /*isUniform=*/false, body);
  for (int64_t index = 0; index < *count.known(); ++index)
    body(index);
}

void BlockBuilder::ifLess(Index a, Index b, Body then, Body otherwise) {
  if (a.known() && b.known()) {
    if (Body taken = *a.known() < *b.known() ? then : otherwise)
      taken();
    return;
  }
  Value left = a.get(*this);
  Value holds = arith::CmpIOp::create(*this, arith::CmpIPredicate::slt, left,
                                      b.get(*this));
  auto branch = scf::IfOp::create(
      *this, holds, /*withElseRegion=*/static_cast<bool>(otherwise));
  InsertionGuard guard(*this);
  setInsertionPointToStart(branch.thenBlock());
  then();
  if (otherwise) {
    setInsertionPointToStart(branch.elseBlock());
    otherwise();
  }
}

void BlockBuilder::choose(Index number, const std::set<int64_t> &values,
                          function_ref<void(int64_t)> body) {
  if (number.known())
    return body(*number.known());
  chooseAmong(number, llvm::to_vector(values), body);
}

void BlockBuilder::chooseAmong(Index number, ArrayRef<int64_t> values,
                               function_ref<void(int64_t)> body) {
  if (values.size() == 1)
    body(values.front());
  if (size_t half = values.size() / 2; half > 0)
    ifLess(
        number, values[half],
        [&] { chooseAmong(number, values.take_front(half), body); },
        [&] { chooseAmong(number, values.drop_front(half), body); });
}

void BlockBuilder::forEachTile(Record<Sweep> sweep, Body before,
                               function_ref<void(const Trips &)> body) {
  Index cores = header()[&Header::cores];
  Index work = header()[&Header::work];
  Index tiles = 1;
  for (size_t level = 0; level < kTileLoops; ++level)
    tiles = tiles * sweep[&Sweep::trips][level];
  Index core =
      cores.is(1) ? 0 : wrap(BlockIdxOp::create(*this, getIndexType()));
  // With one sweep, the work is its tiles, and every core has some.
  bool isOnlySweep = header()[&Header::jobs][&chip::List::count].is(1);
  auto firstTileOf = [&](Index number) {
    Index start = number * work / cores;
    if (isOnlySweep)
      return start;
    start = max(start - sweep[&Sweep::start], 0);
    return min(divideUp(start, sweep[&Sweep::tileWork]), tiles);
  };
  Index first = firstTileOf(core);
  Index last = firstTileOf(core + 1);
  auto run = [&] {
    if (before)
      before();
    nestTiles(sweep, 0, first, last, {}, body);
  };
  if (isOnlySweep)
    return run();
  ifLess(first, last, run);
}

/// `first` and `last` count the tiles of this loop and of those inside it.
void BlockBuilder::nestTiles(Record<Sweep> sweep, size_t level, Index first,
                             Index last, Trips trips,
                             function_ref<void(const Trips &)> body) {
  if (level == kTileLoops)
    return body(trips);
  Index count = sweep[&Sweep::trips][level];
  if (count.is(1))
    return nestTiles(sweep, level + 1, first, last, trips, body);
  Index inner = 1;
  for (size_t deeper = level + 1; deeper < kTileLoops; ++deeper)
    inner = inner * sweep[&Sweep::trips][deeper];
  Index begin = first / inner;
  loop(begin, divideUp(last, inner), /*isUniform=*/true, [&](Index trip) {
    trips.loops[level] = {trip, count};
    Index passed = trip * inner;
    Index innerFirst = max(first - passed, 0);
    nestTiles(sweep, level + 1, innerFirst, min(last - passed, inner), trips,
              body);
  });
}

void BlockBuilder::forEachChunk(
    Trips trips, Record<std::array<int64_t, chip::kInnerLoops>> counts,
    Index begin, Index end, function_ref<void(const Trips &)> body) {
  std::function<void(size_t)> nest = [&](size_t level) {
    if (level == chip::kInnerLoops)
      return body(trips);
    Index count = counts[level];
    loop(level == 0 ? begin : 0, level == 0 ? end : count, /*isUniform=*/true,
         [&](Index trip) {
           trips.loops[kTileLoops + level] = {trip, count};
           nest(level + 1);
         });
  };
  nest(0);
}

Window BlockBuilder::locate(Record<Patch> patch, const Trips &trips) {
  Window window{patch[&Patch::offset], patch[&Patch::rows],
                patch[&Patch::columns], patch[&Patch::bufferPitch]};
  for (auto [level, trip] : llvm::enumerate(trips.loops)) {
    if (trip.count.is(0))
      continue;
    Record<Patch::Step> step = patch[&Patch::steps][level];
    window.offset = window.offset + trip.number * step[&Patch::Step::stride];
    auto ifLast = [&](Index fewer) {
      return ifBelow(trip.number, trip.count - 1, 0, fewer);
    };
    window.rows = window.rows - ifLast(step[&Patch::Step::fewerRows]);
    window.columns = window.columns - ifLast(step[&Patch::Step::fewerColumns]);
  }
  return window;
}

} // namespace opforge::pto
