// An element program in the instructions of a vector core, with a place in the
// buffer for each value.

#ifndef OPFORGE_TILING_CHIP_VECTORPROGRAM_H
#define OPFORGE_TILING_CHIP_VECTORPROGRAM_H

#include "opforge/registry/element/Program.h"
#include "opforge/tiling/cost/Instructions.h"

namespace opforge::chip {

/// A value has an element for each of a tile's rows, columns or places.
enum class Level : uint8_t { Rows, Columns, Tile };

struct VectorStep {
  /// Brings in one of the program's inputs. Bytes arrive as f16.
  struct Read {
    size_t index;
    bool operator==(const Read &) const = default;
  };
  /// Hands over one of its results. Bytes leave as f16.
  struct Write {
    size_t index;
    bool operator==(const Write &) const = default;
  };
  /// Fills with the number of terms in a reduction.
  struct CountTerms {
    bool operator==(const CountTerms &) const = default;
  };

  /// Where a value is kept.
  struct Home {
    enum class Kind : uint8_t { Temporary, Input, Output };
    Kind kind = Kind::Temporary;
    size_t index = 0;
    bool operator==(const Home &) const = default;
  };

  std::variant<Instruction, Read, Write, CountTerms> operation;
  /// An i1 is a mask, with a bit for each element.
  DType dtype;
  Level level;
  std::vector<size_t> operands;
  uint64_t scalar = 0;
  Comparison comparison = Comparison::EQ;
  Rounding rounding = Rounding::Nearest;
  /// Whether it replaces its first operand, as a running sum does.
  bool accumulates = false;
  Home home;

  template <typename Kind>
  const Kind *as() const {
    return std::get_if<Kind>(&operation);
  }
  bool operator==(const VectorStep &) const = default;
};

/// How a kernel meets an element program.
struct ProgramUse {
  /// For each input, and each result: its level, and whether a transfer puts it
  /// just where instructions want it.
  struct Port {
    Level level = Level::Tile;
    bool isDirect = true;
  };

  std::vector<Port> reads;
  std::vector<Port> writes;
  /// What a reduction leaves: a value for each row, or for each column.
  Level statistics = Level::Rows;
  /// Whether the terms of a reduction come in chunks. They are then read once
  /// for each reduction that waits for another, and once more for the results.
  bool streams = false;
};

struct VectorProgram {
  struct Phase {
    /// It starts where the one before ends.
    size_t end;
    /// Whether it runs for each chunk, or once.
    bool streams;
    bool operator==(const Phase &) const = default;
  };
  struct Temporary {
    Level level;
    /// Of each element.
    int bits;
    bool operator==(const Temporary &) const = default;
  };

  /// Fails, saying why, if the chip cannot compute it.
  static Result<VectorProgram> of(const ElementProgram &program,
                                  const ProgramUse &use);

  /// Step i makes value i.
  std::vector<VectorStep> steps;
  std::vector<Phase> phases;
  std::vector<Temporary> temporaries;

  bool operator==(const VectorProgram &) const = default;
};

/// The type of the tile that a tensor's elements are moved in. Its integers
/// have no sign.
DType movedTypeOf(DType dtype);

} // namespace opforge::chip

#endif // OPFORGE_TILING_CHIP_VECTORPROGRAM_H
