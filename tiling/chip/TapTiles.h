// Cuts a piece of a tap map into sweeps of tiles, and lists where in the buffer
// each of a tile's outputs finds its sources.

#ifndef OPFORGE_TILING_CHIP_TAPTILES_H
#define OPFORGE_TILING_CHIP_TAPTILES_H

#include "opforge/tiling/chip/TapMap.h"
#include "opforge/tiling/chip/TileSearch.h"

namespace opforge::chip {

/// A shape of tile, and how it is loaded and stored.
struct TapTile {
  Ints extents;
  Placement load;
  Placement store;
  /// At least as many as its outputs have sources: all together, and any one.
  int64_t sources = 0;
  int64_t mostSources = 0;
  /// The outputs that have exactly one, at least.
  int64_t singleOutputs = 0;
  /// Roughly, for the whole piece.
  double cycles = 0;
};

/// Tiles along one axis whose positions read alike, relative to their windows.
struct Run {
  /// The output position at which it starts.
  int64_t begin = 0;
  Cut cut;
  /// Of its first tile. Offsets count from `inputOffset`.
  std::vector<Band> bands;
  int64_t inputOffset = 0;
  /// From one tile to the next.
  int64_t inputStride = 0;
  Reach reach{1, 1};
};

/// One run of each axis.
struct TapSweep {
  std::vector<Run> runs;
  Sweep sweep;
  Placement loadPlacement;
  Placement storePlacement;
  Patch load;
  Patch store;

  bool readsNothing() const;
  /// Whether each output has one source, which lies in the loaded window just
  /// where the output does in the stored one.
  bool keepsPlaces() const;
};

class PieceTiler {
public:
  /// The piece and the target must outlive it.
  PieceTiler(const TapPiece &piece, int64_t elementBytes, Sizes sizes,
             const Target &target);

  /// Gives the vector pipe's cycles for a tile, or nothing if it does not fit.
  using Judge = std::function<std::optional<double>(const TapTile &)>;
  /// The tile that `cores` cores would finish soonest, if any fits.
  std::optional<TapTile> choose(int64_t cores, const Judge &judge) const;

  /// With `keepsTails`, a short last tile stays in the sweep before it where it
  /// can. Fails if there would be too many sweeps.
  Result<std::vector<TapSweep>> cut(const TapTile &tile, bool keepsTails) const;

  /// Whether `tile` moves the input in whole, aligned blocks.
  bool movesBlocks(const TapTile &tile) const;

private:
  /// What is known of an axis without walking it.
  struct Outline {
    int64_t size = 0;
    /// Any two of its offsets are a multiple of this apart.
    int64_t unit = 0;
    int64_t span = 0;
    /// How far the sources move for each position, and how far apart those of
    /// one position lie, at most.
    double slope = 0;
    int64_t spread = 0;
    int64_t sources = 0;
    int64_t mostSources = 0;
    int64_t singlePositions = 0;

    static Outline of(const TapAxis &axis);
    Reach reach(int64_t extent) const;
  };

  void countSources(TapTile &tile) const;
  std::vector<Reach> outputReaches(const Ints &extents) const;
  TapSweep join(std::vector<Run> runs, const TapTile &tile) const;

  const TapPiece &piece;
  int64_t elementBytes;
  Sizes sizes;
  const Target &target;
  std::vector<Outline> outlines;
};

/// The sources of a tile's outputs, in the order that they are summed in.
struct TileReads {
  struct Output {
    /// Its place in the stored window, and its part of the two lists below.
    int32_t index;
    int32_t first;
    int32_t count;
    float divisor;
  };

  /// `windowStart` is where the loaded window begins in its buffer.
  static TileReads of(const TapSweep &sweep, int64_t windowStart);

  std::vector<Output> outputs;
  std::vector<int32_t> places;
  std::vector<float> weights;
};

/// An input buffer may open with two blocks of fill values.
constexpr int64_t kFillBytes = 2 * kBlockBytes;
/// The index of either, as a table has it.
constexpr int32_t fillPlace(int64_t which, int64_t elementBytes) {
  return static_cast<int32_t>(which * kBlockBytes / elementBytes);
}

/// A gather makes whole repeats, so this is the room for `elements` of them.
constexpr int64_t inRepeats(int64_t elements, int64_t elementBytes) {
  return alignUp(elements, kRepeatBytes / elementBytes);
}

/// In a table of elements, where no output is.
constexpr int32_t kUnused = -1;

/// A table of elements as TGATHER reads it.
std::vector<int32_t> toElementTable(std::vector<int32_t> places);
/// The same as TGATHERB reads it, if it moves whole blocks. With `hasFill`, a
/// block of fill counts as one.
std::optional<std::vector<int32_t>>
toBlockTable(std::span<const int32_t> places, int64_t elementBytes,
             bool hasFill);

} // namespace opforge::chip

#endif // OPFORGE_TILING_CHIP_TAPTILES_H
