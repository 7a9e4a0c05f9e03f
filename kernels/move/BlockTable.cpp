#include "opforge/kernels/move/BlockTable.h"

#include "opforge/kernels/move/Tuning.h"

#include <algorithm>

namespace opforge {
namespace {

constexpr uint8_t kZeroLane = 0x80;

using Sources = std::span<const int64_t>;

/// For each element of a block, the input offsets that it reads.
class BlockSources {
public:
  int64_t size() const { return std::ssize(starts) - 1; }

  std::span<const int64_t> of(int64_t element) const {
    return {offsets.data() + starts[element],
            offsets.data() + starts[element + 1]};
  }

  /// The lowest offset, and the elements from there to the highest.
  std::pair<int64_t, int64_t> reach() const {
    if (offsets.empty())
      return {0, 0};
    auto [lowest, highest] = std::ranges::minmax(offsets);
    return {lowest, highest - lowest + 1};
  }

  /// How many elements from `first` are all fill, or all copied from
  /// consecutive places.
  int64_t runLength(int64_t first) const {
    Sources head = of(first);
    int64_t length = 0;
    for (; head.size() <= 1 && first + length < size(); ++length) {
      Sources next = of(first + length);
      if (next.size() != head.size() ||
          (!head.empty() && next.front() != head.front() + length))
        break;
    }
    return length;
  }

  /// This block at each position of one more outer axis, unless that has too
  /// many sources.
  std::optional<BlockSources>
  repeated(int64_t count,
           const decltype(TableAxis::sourcesAt) &sourcesAt) const {
    BlockSources wider;
    wider.offsets.clear();
    wider.starts = {0};
    Ints outer;
    for (int64_t position = 0; position < count; ++position) {
      outer.clear();
      sourcesAt(position, outer);
      if (wider.offsets.size() + outer.size() * offsets.size() >
          kMaxTableSources)
        return std::nullopt;
      for (int64_t element = 0; element < size(); ++element) {
        for (int64_t base : outer)
          for (int64_t offset : of(element))
            wider.offsets.push_back(base + offset);
        wider.starts.push_back(wider.offsets.size());
      }
    }
    return wider;
  }

private:
  // To begin with, one element that reads offset 0.
  Ints offsets{0};
  std::vector<size_t> starts{0, 1};
};

class TableBuilder {
public:
  TableBuilder(const BlockSources &block, const TableOptions &options,
               BlockTable &table)
      : block(block), width(options.elementBytes),
        chunkLength(options.chunkBytes / width),
        windowLength(kWindowBytes / width), table(table) {
    auto [lowest, length] = block.reach();
    lastWindow = lowest + length - windowLength;
  }

  void build() {
    for (int64_t element = 0; element < block.size();) {
      int64_t length = block.runLength(element);
      if (length * width >= move_tuning::kMinRunBytes) {
        std::span<const int64_t> sources = block.of(element);
        table.runs.push_back({element * width,
                              sources.empty()
                                  ? std::nullopt
                                  : std::optional(sources.front() * width),
                              length * width, table.chunks.size()});
      } else {
        // The last chunk overlaps the one before rather than leave the block.
        addChunk(std::min(element, block.size() - chunkLength));
        length = chunkLength;
      }
      element += length;
    }
  }

  /// False, with the table half built, unless all but the block's ends is a
  /// copy.
  bool buildBordered() {
    int64_t tail = block.size() - chunkLength;
    if (tail > chunkLength) {
      // The copy is done in whole vectors, so may reach into the ends.
      int64_t vectorLength = std::ssize(ByteLanes()) / width;
      int64_t end = std::min(chunkLength + block.runLength(chunkLength),
                             std::max(tail, chunkLength + vectorLength));
      int64_t begin = std::min(chunkLength, end - vectorLength);
      if (end < tail || begin < 0 || block.of(begin).size() != 1 ||
          block.runLength(begin) < end - begin)
        return false;
      table.runs.push_back({begin * width, block.of(begin).front() * width,
                            (end - begin) * width, 1});
    }
    addChunk(0);
    addChunk(tail);
    BlockTable::Chunk &first = table.chunks.front();
    BlockTable::Chunk &last = table.chunks.back();
    int steps = std::max({first.numSteps, last.numSteps, 1});
    if (steps > kMaxBorderSteps)
      return false;
    // Steps that add nothing make the two ends alike.
    BlockTable::Step idle{.inputs = {lastWindow * width, lastWindow * width}};
    idle.lanes.fill(kZeroLane);
    table.steps.insert(table.steps.begin() + first.numSteps,
                       steps - first.numSteps, idle);
    table.steps.resize(size_t{2} * steps, idle);
    table.rowsAhead =
        divideCeil(move_tuning::kBorderedAheadBytes, block.size() * width);
    table.borderSteps = first.numSteps = last.numSteps = steps;
    return true;
  }

private:
  void addChunk(int64_t first) {
    BlockTable::Chunk chunk{.output = static_cast<int32_t>(first * width)};
    std::array<Sources, sizeof(ByteLanes)> pending;
    for (int64_t lane = 0; lane < chunkLength; ++lane) {
      pending[lane] = block.of(first + lane);
      std::fill_n(&chunk.fillMask[lane * width], width,
                  pending[lane].empty() ? 0xFF : 0);
    }
    for (; !std::ranges::all_of(pending, &Sources::empty); ++chunk.numSteps) {
      BlockTable::Step &step = table.steps.emplace_back();
      step.lanes.fill(kZeroLane);
      for (int64_t index = 0; index < kMaxWindows; ++index)
        step.inputs[index] = takeWindow(
            std::span(pending).subspan(index * windowLength, windowLength),
            &step.lanes[index * kWindowBytes]);
    }
    table.chunks.push_back(chunk);
  }

  /// Returns the byte offset of the window at the lowest source still wanted,
  /// and sets the lanes that it serves. Each takes only its next source, which
  /// keeps sums in order.
  int64_t takeWindow(std::span<Sources> pending, uint8_t *lanes) const {
    // A window stays between the block's sources, and so inside the input.
    int64_t window = lastWindow;
    for (Sources sources : pending)
      if (!sources.empty())
        window = std::min(window, sources.front());
    for (Sources &sources : pending) {
      if (!sources.empty() && sources.front() < window + windowLength) {
        std::iota(lanes, lanes + width, (sources.front() - window) * width);
        sources = sources.subspan(1);
      }
      lanes += width;
    }
    return window * width;
  }

  const BlockSources &block;
  int64_t width;
  int64_t chunkLength;
  int64_t windowLength;
  int64_t lastWindow;
  BlockTable &table;
};

std::optional<BlockTable> buildBorderedRow(const BlockSources &row,
                                           size_t firstAxis,
                                           const TableOptions &options) {
  BlockTable table{.firstAxis = firstAxis};
  if (row.reach().second * options.elementBytes < kWindowBytes ||
      !TableBuilder(row, options, table).buildBordered())
    return std::nullopt;
  return table;
}

/// How many rows to take as one block, so that little of its last chunk is
/// wasted and a window fits between its sources.
int64_t choosePeriod(const BlockSources &row, const TableAxis &outer,
                     int64_t width) {
  if (outer.outputStride != row.size())
    return 1;
  int64_t reach = row.reach().second;
  int64_t period = 1;
  for (; period < outer.mainLength &&
         row.size() * width * (period + 1) <= move_tuning::kMaxBlockBytes;
       ++period) {
    int64_t bytes = row.size() * width * period;
    bool holdsWindow =
        (reach + (period - 1) * std::abs(outer.mainStride)) * width >=
        kWindowBytes;
    if (holdsWindow && bytes >= (bytes % sizeof(ByteLanes) == 0
                                     ? move_tuning::kLongEnoughBlockBytes / 2
                                     : move_tuning::kLongEnoughBlockBytes))
      break;
  }
  return period;
}

} // namespace

std::optional<BlockTable> buildBlockTable(std::span<const TableAxis> axes,
                                          const TableOptions &options) {
  int64_t width = options.elementBytes;
  BlockTable table{.firstAxis = axes.size()};
  BlockSources block;
  for (; table.firstAxis > 0; --table.firstAxis) {
    const TableAxis &axis = axes[table.firstAxis - 1];
    bool isInnermost = table.firstAxis == axes.size();
    if (options.movesPlanes && axis.size >= move_tuning::kMinPlaneRows &&
        block.size() * width >= move_tuning::kMinPlaneRowBytes &&
        block.runLength(0) < block.size())
      if (auto row = buildBorderedRow(block, table.firstAxis, options))
        return row;
    // An outermost axis that only repeats the block is better left as the loop
    // around it.
    bool onlyRepeats = table.firstAxis == 1 && axis.mainLength == axis.size;
    if (onlyRepeats || !axis.isWhole || axis.outputStride != block.size() ||
        axis.size * block.size() * width > (isInnermost
                                                ? move_tuning::kMaxRowBytes
                                                : move_tuning::kMaxBlockBytes))
      break;
    std::optional<BlockSources> wider =
        block.repeated(axis.size, axis.sourcesAt);
    if (!wider)
      break;
    block = std::move(*wider);
  }
  if (table.firstAxis == axes.size())
    return std::nullopt;

  if (table.firstAxis > 0) {
    const TableAxis &outer = axes[table.firstAxis - 1];
    // Rows that are copied whole and back to back do better as one long run.
    bool joinsUp = outer.mainStride == block.size() &&
                   outer.outputStride == block.size() &&
                   block.of(0).size() == 1 && block.of(0).front() == 0;
    if (!joinsUp && block.size() * width >= move_tuning::kMinBorderedBytes)
      if (auto row = buildBorderedRow(block, table.firstAxis, options))
        return row;
    table.period = choosePeriod(block, outer, width);
    table.inStride = outer.mainStride * width;
    std::optional<BlockSources> wider =
        block.repeated(table.period, [&](int64_t row, Ints &sources) {
          sources.push_back(row * outer.mainStride);
        });
    if (!wider)
      return std::nullopt;
    block = std::move(*wider);
  }
  if (block.size() * width < options.chunkBytes ||
      block.reach().second * width < kWindowBytes)
    return std::nullopt;
  TableBuilder(block, options, table).build();
  // A longer block is a stream that the hardware follows.
  table.prefetches = options.bytesMoved >= move_tuning::kMinPrefetchedTraffic &&
                     block.size() * width <= 2048;
  // Sources that lie far apart are left to the hardware.
  if (int64_t reach = block.reach().second; reach <= 4 * block.size())
    table.inputPerChunk = divideCeil(reach * options.chunkBytes, block.size());
  return table;
}

} // namespace opforge
