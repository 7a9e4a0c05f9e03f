// A kernel's argument block: the sizes, strides and grid of one call, as
// records of 64-bit words, and the tables that it rearranges tiles by.

#ifndef OPFORGE_TILING_CHIP_BLOCK_H
#define OPFORGE_TILING_CHIP_BLOCK_H

#include "opforge/registry/Attributes.h"

#include <array>
#include <bit>
#include <map>
#include <span>

namespace opforge::chip {

/// Goes up when any record changes. A package's kernels read blocks that its
/// runtime fills, so the two must agree.
constexpr int64_t kBlockVersion = 1;

/// A nest has this many loops over tiles, which the cores share, and then this
/// many inside each tile. One that is not needed has a single trip.
constexpr size_t kTileLoops = 6;
constexpr size_t kInnerLoops = 3;
constexpr size_t kLoops = kTileLoops + kInnerLoops;

/// In place of a tensor or an address.
constexpr int64_t kNone = -1;

/// Records that follow each other in the block, or entries of the tables.
struct List {
  int64_t first = 0;
  int64_t count = 0;
};

/// Rows of a tensor, which one transfer moves to or from the buffer. Sizes
/// count elements.
struct Patch {
  /// What a trip of one loop adds to the offset, and what its last trip lacks.
  struct Step {
    int64_t stride = 0;
    int64_t fewerRows = 0;
    int64_t fewerColumns = 0;
  };

  /// Among the kernel's inputs, or its outputs.
  int64_t tensor = 0;
  int64_t offset = 0;
  int64_t rows = 1;
  int64_t columns = 0;
  int64_t pitch = 0;
  /// 0 if it is a single row.
  int64_t bufferPitch = 0;
  /// In bytes, from the start of its buffer.
  int64_t address = 0;
  std::array<Step, kLoops> steps{};
};

/// Tiles that differ only in their place, but for the last along each loop.
struct Sweep {
  /// The work of the sweeps before it, and of each of its tiles. Every core
  /// takes an equal stretch of all the work.
  int64_t start = 0;
  int64_t tileWork = 1;
  std::array<int64_t, kTileLoops> trips{1, 1, 1, 1, 1, 1};

  int64_t numTiles() const { return product(trips); }
};

/// The first record of every block.
struct Header {
  int64_t cores = 1;
  int64_t work = 0;
  /// Each starts with its `Sweep`.
  List jobs;
};

template <typename Record>
constexpr int64_t kWordsOf = int64_t{sizeof(Record)} / int64_t{sizeof(int64_t)};

struct Block {
  Ints words;
  std::vector<int32_t> tables;

  bool operator==(const Block &) const = default;
};

class BlockWriter {
public:
  BlockWriter() { block.words.resize(kWordsOf<Header>); }

  template <typename Record>
  List add(const std::vector<Record> &records) {
    List list{std::ssize(block.words), std::ssize(records)};
    for (const Record &record : records)
      std::ranges::copy(wordsOf(record), std::back_inserter(block.words));
    return list;
  }

  /// Equal tables are stored once.
  List addTable(std::vector<int32_t> entries);
  int64_t numTableEntries() const { return std::ssize(block.tables); }

  /// Shares the jobs among at most `mostCores`. Their `tileWork` is in any one
  /// unit, such as cycles.
  template <typename Job>
  Block finish(std::vector<Job> jobs, int64_t mostCores) && {
    std::vector<Sweep *> sweeps;
    sweeps.reserve(jobs.size());
    for (Job &job : jobs)
      sweeps.push_back(&job.sweep);
    Header header = share(sweeps, mostCores);
    header.jobs = add(jobs);
    std::ranges::copy(wordsOf(header), block.words.begin());
    return std::move(block);
  }

private:
  template <typename Record>
  static auto wordsOf(const Record &record) {
    return std::bit_cast<std::array<int64_t, kWordsOf<Record>>>(record);
  }
  static Header share(std::span<Sweep *const> sweeps, int64_t mostCores);

  Block block;
  std::map<std::vector<int32_t>, List> known;
};

inline int64_t coresOf(const Block &block) { return block.words.front(); }

} // namespace opforge::chip

#endif // OPFORGE_TILING_CHIP_BLOCK_H
