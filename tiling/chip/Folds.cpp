// A fold gathers one source of every output at a time, and adds it to the sums.
// Where the sources of a tile lie too far apart for one window, its outer axes
// are taken apart: each of their sources has a window of its own.

#include "opforge/infershape/ops/math/Reduce.h"
#include "opforge/tiling/chip/Schemes.h"
#include "opforge/tiling/chip/TapTiles.h"

#include <cmath>

namespace opforge::chip {
namespace {

using FoldJob = FoldKernel::Job;

constexpr int64_t kMostRegions = 4096;
constexpr int64_t kMostTerms = 1 << 16;
constexpr int64_t kMostTableEntries = 1 << 22;

Status checkFoldedType(DType dtype) {
  if (dtype != DType::F32 && !isHalf(dtype))
    return makeError("the chip folds no windows of {}", dtype);
  return {};
}

FoldKernel summing(DType dtype, uint64_t fillBits) {
  // Adding -0 changes nothing, not even the sign of a zero.
  return {.fillBits = {fillBits, *encodeScalar(-0.0, dtype)}};
}

/// The sizes of one tile, in elements.
struct Amounts {
  int64_t loaded;
  int64_t stored;
  int64_t sums;
  int64_t tableEntries;
  bool sumsBorders;
};

Room roomOf(const Fold &fold, const Amounts &amounts) {
  int64_t width = widthOf(fold.dtype);
  int64_t sums = inRepeats(std::max<int64_t>(amounts.sums, 1), width);
  int64_t stored = inRepeats(amounts.stored, width);
  int64_t sumBytes = storageBytes(fold.kernel.sumType, sums);
  return {.input = kFillBytes + alignUp(amounts.loaded * width, kBlockBytes) +
                   (amounts.sumsBorders ? sums * width : 0),
          .output = stored * width,
          .tables = alignUp(storageBytes(DType::I32, amounts.tableEntries),
                            kBlockBytes),
          .scratch = storageBytes(DType::I32, stored),
          .picked = sums * width,
          .widened = fold.kernel.sumType == fold.dtype ? 0 : sumBytes,
          .sums = sumBytes};
}

Room evenFoldRoom(const Fold &fold, const Target &target) {
  auto roomFor = [&](int64_t count) {
    return roomOf(fold, {count * fold.inputsEach, count, count,
                         count * fold.entriesEach, false});
  };
  int64_t step = inRepeats(1, widthOf(fold.dtype));
  int64_t each = roomFor(2 * step).total() - roomFor(step).total();
  return roomFor(std::max<int64_t>(target.bufferBytes - 2 * kFillBytes, each) /
                 each * step);
}

/// One window for each tile of a region, or a nest of them.
struct TermPiece {
  TapPiece taps;
  /// The trips and the strides of that nest.
  std::vector<Reach> repeats;
};

/// For a region that has one band on each of its first `apart` axes: a term for
/// each choice of their sources, in order.
Result<std::vector<TermPiece>> listTerms(const TapPiece &region, size_t apart) {
  auto repeats = [](const TapAxis &axis) {
    return std::ranges::any_of(axis.bands[0].sources, [](const Source &source) {
      return source.count > 1;
    });
  };
  std::vector<TermPiece> terms{{region}};
  for (size_t axis = 0; axis < apart; ++axis) {
    const Band &band = region.axes[axis].bands[0];
    if (band.sources.empty())
      return std::vector<TermPiece>{{region}};
    // The inner loops run inside each term, so only the last axes can have
    // them.
    std::span inner = std::span(region.axes).subspan(axis, apart - axis);
    bool loops =
        std::cmp_less_equal(std::ranges::count_if(inner, repeats),
                            kInnerLoops) &&
        std::ranges::none_of(inner.subspan(1), [](const TapAxis &later) {
          return later.bands[0].sources.size() > 1;
        });
    if (!loops && band.numSources() > kMostTerms / std::ssize(terms))
      return makeError("an output has over {} windows", kMostTerms);
    std::vector<TermPiece> longer;
    for (const TermPiece &outer : terms) {
      for (const Source &source : band.sources) {
        for (int64_t more = 0; more < (loops ? 1 : source.count); ++more) {
          TermPiece &term = longer.emplace_back(outer);
          term.taps.axes[axis].bands[0].sources = {
              {source.offset + more * source.spacing, source.step,
               source.weight}};
          if (loops && source.count > 1)
            term.repeats.push_back({source.spacing, source.count});
        }
      }
    }
    terms = std::move(longer);
  }
  return terms;
}

/// The tables of one job, which are loaded together.
class JobTables {
public:
  /// Returns its address.
  int64_t add(const std::vector<int32_t> &table) {
    auto [entry, isNew] =
        addresses.try_emplace(table, storageBytes(DType::I32, size()));
    if (isNew)
      std::ranges::copy(table, std::back_inserter(entries));
    return entry->second;
  }

  int64_t add(const std::vector<float> &numbers) {
    std::vector<int32_t> bits(alignUp(std::ssize(numbers), kBlockBytes / 4));
    std::ranges::transform(numbers, bits.begin(), [](float number) {
      return std::bit_cast<int32_t>(number);
    });
    return add(bits);
  }

  int64_t size() const { return std::ssize(entries); }
  std::vector<int32_t> take() && { return std::move(entries); }

private:
  std::vector<int32_t> entries;
  std::map<std::vector<int32_t>, int64_t> addresses;
};

/// A job before its tables have a form and a place.
struct Draft {
  struct Tap {
    std::vector<int32_t> places;
    std::vector<float> weights;
  };

  std::vector<FoldKernel::Term> terms;
  /// By term.
  std::vector<std::vector<Tap>> taps;
  std::vector<float> divisors;
  std::vector<int32_t> finalPlaces;
  int64_t numSums = 0;
  int64_t loaded = 0;
};

class FoldWriter {
public:
  FoldWriter(const Fold &fold, const Task &task, bool isEven)
      : fold(fold), task(task), target(task.target), isEven(isEven),
        width(widthOf(fold.dtype)), even(evenFoldRoom(fold, target)),
        kernel(fold.kernel) {}

  /// Adds a region for each choice of a band on the axes from `axis` to
  /// `apart`.
  Status addRegions(const TapPiece &piece, size_t axis, size_t apart) {
    if (axis == apart)
      return addRegion(piece, apart);
    TapPiece region = piece;
    for (const Band &band : piece.axes[axis].bands) {
      region.axes[axis].bands = {band};
      OPFORGE_TRY(addRegions(region, axis + 1, apart));
      region.outputOffset += band.length * piece.axes[axis].outputStride;
    }
    return {};
  }

  Result<Schedule> finish() &&;

private:
  int64_t windowStart() const { return kFillBytes / width; }

  bool canSumBorders(const std::vector<TermPiece> &terms) const {
    return fold.kernel.sumsBorders.contains(true) && terms.size() == 1 &&
           terms[0].repeats.empty();
  }

  std::optional<double> judge(const std::vector<TermPiece> &terms,
                              const TapTile &tile, bool inBlocks) const;
  Status addRegion(const TapPiece &region, size_t apart);
  void addEveryTap(Draft &draft, const TapSweep &sweep, bool isFirst);
  void addBorderTaps(Draft &draft, const TapSweep &sweep);
  void addJob(Draft draft, const TapSweep &sweep);

  const Fold &fold;
  const Task &task;
  const Target &target;
  bool isEven;
  int64_t width;
  Room even;

  FoldKernel kernel;
  std::set<bool> sumsBorders;
  BlockWriter writer;
  std::vector<FoldJob> jobs;
  KernelCall call;
  /// Of all cores together.
  double coreCycles = 0;
};

std::optional<double> FoldWriter::judge(const std::vector<TermPiece> &terms,
                                        const TapTile &tile,
                                        bool inBlocks) const {
  constexpr int64_t kPadding = kBlockBytes / sizeof(int32_t);
  bool borders = canSumBorders(terms);
  int64_t stored = tile.store.elements();
  int64_t sums = borders ? product(tile.extents) - tile.singleOutputs : stored;
  int64_t taps = tile.mostSources * std::ssize(terms);
  int64_t gathered =
      borders ? tile.sources - tile.singleOutputs : taps * stored;
  int64_t indices = gathered + (borders ? stored : 0);
  int64_t entries =
      (inBlocks && !isEven ? indices * width / kBlockBytes : indices) +
      (kernel.weighs ? gathered : 0) + (kernel.divides ? stored : 0) +
      (2 * taps + 2) * kPadding;
  Room need =
      roomOf(fold, {tile.load.elements(), stored, sums, entries, borders});
  if (isEven ? !even.holds(need) : need.total() > target.bufferBytes)
    return std::nullopt;

  auto cycles = [&](Instruction instruction, DType dtype, int64_t count) {
    return cyclesOf(instruction, {dtype, 1, count}, target.speeds);
  };
  Instruction gather =
      inBlocks ? Instruction::GatherBlocks : Instruction::Gather;
  int64_t each = divideCeil(gathered, std::max<int64_t>(taps, 1));
  int64_t passes = 1 + (kernel.weighs ? 1 : 0) + (need.widened > 0 ? 1 : 0);
  double tap = cycles(gather, fold.dtype, each) +
               static_cast<double>(passes) *
                   cycles(kernel.arithmetic, kernel.sumType, each);
  int64_t windows = 1;
  for (const Reach &repeat : terms[0].repeats)
    windows *= repeat.count;
  double loads =
      static_cast<double>(std::ssize(terms)) *
      cyclesOf(target.speeds.gmToUb, tile.load, width, target.speeds);
  return static_cast<double>(windows) *
         std::max(loads, static_cast<double>(taps) * tap +
                             cycles(borders ? gather : Instruction::Convert,
                                    fold.dtype, stored));
}

Status FoldWriter::addRegion(const TapPiece &region, size_t apart) {
  OPFORGE_ASSIGN(std::vector<TermPiece> terms, listTerms(region, apart));
  PieceTiler tiler(terms[0].taps, width, task.sizes, target);
  double share = static_cast<double>(product(region.sizes())) /
                 static_cast<double>(task.output(0).elements);
  auto cores = std::max<int64_t>(
      std::llround(share * static_cast<double>(task.countCores())), 1);
  std::optional<TapTile> tile = tiler.choose(cores, [&](const TapTile &own) {
    return judge(terms, own, tiler.movesBlocks(own));
  });
  if (!tile)
    return bufferIsTooSmall(target);
  call.grids.push_back({region.sizes(), tile->extents});
  coreCycles += tile->cycles * static_cast<double>(cores);

  // The terms differ only in where their sources lie, so they are cut alike.
  std::vector<std::vector<TapSweep>> sweepsByTerm;
  for (const TermPiece &term : terms) {
    OPFORGE_ASSIGN(sweepsByTerm.emplace_back(),
                   PieceTiler(term.taps, width, task.sizes, target)
                       .cut(*tile, /*keepsTails=*/terms.size() == 1));
  }
  for (size_t index = 0; index < sweepsByTerm[0].size(); ++index) {
    const TapSweep &first = sweepsByTerm[0][index];
    Draft draft{.numSums = first.storePlacement.elements()};
    for (size_t term = 0; term < terms.size() && !first.readsNothing();
         ++term) {
      const TapSweep &sweep = sweepsByTerm[term][index];
      FoldKernel::Term &own = draft.terms.emplace_back(sweep.load);
      for (size_t loop = 0; const Reach &repeat : terms[term].repeats) {
        own.trips[loop] = repeat.count;
        own.load.steps[kTileLoops + loop++].stride = repeat.unit;
      }
      draft.loaded = std::max(draft.loaded, sweep.loadPlacement.elements());
      if (canSumBorders(terms))
        addBorderTaps(draft, sweep);
      else
        addEveryTap(draft, sweep, term == 0);
    }
    addJob(std::move(draft), first);
    if (writer.numTableEntries() > kMostTableEntries)
      return makeError("its tables would have over {} entries",
                       kMostTableEntries);
  }
  return {};
}

void FoldWriter::addEveryTap(Draft &draft, const TapSweep &sweep,
                             bool isFirst) {
  TileReads reads = TileReads::of(sweep, windowStart());
  std::vector<Draft::Tap> &taps = draft.taps.emplace_back();
  taps.resize(
      std::ranges::max(reads.outputs, {}, &TileReads::Output::count).count,
      {std::vector(draft.numSums, kUnused),
       std::vector<float>(draft.numSums, 1)});
  draft.divisors.assign(draft.numSums, 1);
  for (const TileReads::Output &output : reads.outputs) {
    draft.divisors[output.index] = output.divisor;
    for (int32_t tap = 0; tap < std::ssize(taps); ++tap) {
      int32_t &place = taps[tap].places[output.index];
      if (tap < output.count) {
        place = reads.places[output.first + tap];
        taps[tap].weights[output.index] = reads.weights[output.first + tap];
      } else {
        place = fillPlace(isFirst && tap == 0 ? 0 : 1, width);
        kernel.hasFill = true;
      }
    }
  }
}

void FoldWriter::addBorderTaps(Draft &draft, const TapSweep &sweep) {
  TileReads reads = TileReads::of(sweep, windowStart());
  draft.finalPlaces.assign(draft.numSums, kUnused);
  std::vector<TileReads::Output> borders;
  for (const TileReads::Output &output : reads.outputs) {
    kernel.hasFill |= output.count == 0;
    if (output.count > 1)
      borders.push_back(output);
    else
      draft.finalPlaces[output.index] =
          output.count == 1 ? reads.places[output.first] : fillPlace(0, width);
  }
  // Each tap then belongs to the first so many sums.
  std::ranges::sort(borders, {}, [](const TileReads::Output &output) {
    return std::pair(-output.count, output.index);
  });
  std::vector<Draft::Tap> &taps =
      draft.taps.emplace_back(borders.empty() ? 0 : borders[0].count);
  int64_t place = windowStart() + alignUp(draft.loaded, kBlockBytes / width);
  for (const TileReads::Output &output : borders) {
    draft.finalPlaces[output.index] = static_cast<int32_t>(place++);
    for (int32_t tap = 0; tap < output.count; ++tap)
      taps[tap].places.push_back(reads.places[output.first + tap]);
  }
  draft.numSums = std::ssize(borders);
}

void FoldWriter::addJob(Draft draft, const TapSweep &sweep) {
  auto isInBlocks = [&](const std::vector<int32_t> &places) {
    return toBlockTable(places, width, /*hasFill=*/true).has_value();
  };
  bool inBlocks = isInBlocks(draft.finalPlaces) &&
                  std::ranges::all_of(std::views::join(draft.taps), isInBlocks,
                                      &Draft::Tap::places);
  JobTables tables;
  auto addTable = [&](const std::vector<int32_t> &places) {
    return tables.add(inBlocks ? *toBlockTable(places, width, /*hasFill=*/true)
                               : toElementTable(places));
  };
  int64_t work = sweep.storePlacement.elements();
  for (size_t term = 0; term < draft.terms.size(); ++term) {
    std::vector<FoldKernel::Tap> taps;
    for (const Draft::Tap &tap : draft.taps[term]) {
      taps.push_back({addTable(tap.places), std::ssize(tap.places),
                      kernel.weighs ? tables.add(tap.weights) : kNone});
      work +=
          inRepeats(taps.back().count, 1) * product(draft.terms[term].trips);
    }
    draft.terms[term].taps = writer.add(taps);
    kernel.loadPitches.insert(draft.terms[term].load.bufferPitch);
  }

  bool borders = !draft.finalPlaces.empty();
  uint64_t initial = kernel.fillBits[draft.terms.empty() ? 0 : 1];
  FoldJob job{.sweep = sweep.sweep,
              .terms = writer.add(draft.terms),
              .store = sweep.store,
              .inBlocks = inBlocks,
              .numSums = draft.numSums,
              .initialBits = static_cast<int64_t>(*encodeScalar(
                  decodeScalar(initial, fold.dtype), kernel.sumType))};
  job.sweep.tileWork = work;
  if (kernel.divides) {
    if (draft.terms.empty())
      for (draft.divisors.assign(draft.numSums, 1);
           const TileReads::Output &output : TileReads::of(sweep, 0).outputs)
        draft.divisors[output.index] = output.divisor;
    job.divisors = tables.add(draft.divisors);
  }
  if (borders) {
    job.finalTable = addTable(draft.finalPlaces);
    job.borderAddress = kFillBytes + alignUp(draft.loaded * width, kBlockBytes);
  }
  kernel.room =
      kernel.room | roomOf(fold, {draft.loaded, sweep.storePlacement.elements(),
                                  draft.numSums, tables.size(), borders});
  job.tables = writer.addTable(std::move(tables).take());
  sumsBorders.insert(borders);
  kernel.gathersBlocks.insert(inBlocks);
  kernel.storePitches.insert(job.store.bufferPitch);
  call.tiles += job.sweep.numTiles();
  jobs.push_back(job);
}

Result<Schedule> FoldWriter::finish() && {
  if ((isEven ? even | kernel.room : kernel.room).total() >
          target.bufferBytes ||
      (isEven && !even.holds(kernel.room)))
    return bufferIsTooSmall(target);
  kernel.sumsBorders = sumsBorders;
  call.kernel =
      task.sizes == Sizes::Open
          ? openKernel(fold, task)
          : KernelClass{Sizes::Fixed, {fold.dtype}, {fold.dtype}, kernel};
  call.tensors = {task.inputs[0], task.outputs[0]};
  call.block = std::move(writer).finish(std::move(jobs), task.countCores());
  call.bufferBytes = std::get<FoldKernel>(call.kernel.kind).room.total();
  return Schedule{task.tensors,
                  {std::move(call)},
                  coreCycles / static_cast<double>(task.countCores())};
}

} // namespace

Result<Fold> Fold::of(const GatherMap &map) {
  OPFORGE_TRY(checkFoldedType(map.dtype));
  FoldKernel kernel = summing(map.dtype, 0);
  kernel.sumsBorders = {true};
  return Fold{map.dtype, toTaps(map), std::move(kernel), 2, 2};
}

Result<Fold> Fold::of(const PoolLoops &pool) {
  OPFORGE_TRY(checkFoldedType(pool.dtype));
  if (pool.kind > PoolLoops::Kind::Max)
    return makeError("no kernel finds where a maximum lies");
  FoldKernel kernel = summing(pool.dtype, 0);
  kernel.divides = pool.kind != PoolLoops::Kind::Max;
  if (pool.kind == PoolLoops::Kind::Max) {
    kernel.arithmetic = Instruction::Max;
    kernel.sumType = pool.dtype == DType::F16 ? DType::F16 : DType::F32;
    kernel.fillBits.fill(identityOf(Reduction::Max, pool.dtype));
  }
  OPFORGE_ASSIGN(TapPiece taps, toTaps(pool));
  return Fold{pool.dtype, std::move(taps), std::move(kernel), 5, 10};
}

Result<Fold> Fold::of(const ResizeLoops &resize) {
  OPFORGE_TRY(checkFoldedType(resize.dtype));
  FoldKernel kernel = summing(resize.dtype, resize.extrapolationBits);
  kernel.weighs = true;
  OPFORGE_ASSIGN(TapPiece taps, toTaps(resize, 1));
  return Fold{resize.dtype, std::move(taps), std::move(kernel), 3, 9};
}

KernelClass openKernel(const Fold &fold, const Task &task) {
  FoldKernel kernel = fold.kernel;
  kernel.hasFill = true;
  kernel.sumsBorders.insert(false);
  kernel.gathersBlocks = {false, true};
  kernel.room = evenFoldRoom(fold, task.target);
  int64_t width = widthOf(fold.dtype);
  kernel.loadPitches = listOpenPitches(width, kernel.room.input - kFillBytes);
  kernel.storePitches = listOpenPitches(width, kernel.room.output);
  return {Sizes::Open, {fold.dtype}, {fold.dtype}, std::move(kernel)};
}

Result<Candidates> listCandidates(const Fold &fold, const Task &task) {
  // Once there is a candidate, another is only worth a few regions.
  constexpr int64_t kFewRegions = 32;
  Candidates candidates;
  Error reason = bufferIsTooSmall(task.target);
  int64_t regions = 1;
  for (size_t apart = 0; apart <= fold.taps.axes.size(); ++apart) {
    if (apart > 0) {
      const std::vector<Band> &bands = fold.taps.axes[apart - 1].bands;
      regions *= std::ssize(bands);
      if (regions > (candidates.empty() ? kMostRegions : kFewRegions))
        break;
      if (std::ranges::max(bands | std::views::transform(&Band::numSources)) <
          2)
        continue;
    }
    for (bool isEven : {false, true}) {
      if (!isEven && task.sizes == Sizes::Open)
        continue;
      FoldWriter writer(fold, task, isEven);
      Status status = writer.addRegions(fold.taps, 0, apart);
      Result<Schedule> schedule =
          status.ok() ? std::move(writer).finish() : status.error();
      if (schedule.ok()) {
        candidates.push_back(*std::move(schedule));
        break;
      }
      reason = schedule.error();
    }
    if (candidates.size() == 2)
      break;
  }
  if (candidates.empty())
    return reason;
  return candidates;
}

} // namespace opforge::chip
