// What a vector core can do, and how long a model says that it takes. Nothing
// here was measured on a chip by this project.

#ifndef OPFORGE_TILING_COST_INSTRUCTIONS_H
#define OPFORGE_TILING_COST_INSTRUCTIONS_H

#include "opforge/tiling/Target.h"

#include <span>

namespace opforge::chip {

/// The unit of the buffer's addresses.
constexpr int64_t kBlockBytes = 32;
/// What a vector instruction works on at a time.
constexpr int64_t kRepeatBytes = 256;
/// A transfer on A2/A3 has fewer rows than this.
constexpr int64_t kRowLimit = 4096;
/// The most rows of an instruction that takes one value for each.
constexpr int64_t kMostExpandedRows = 255;
/// The most pitch that TTRANS can read.
constexpr int64_t kMostTransposedPitch = 255 * kBlockBytes;

/// What one more kernel is taken to cost, when choosing. No estimate has it.
constexpr double kLaunchSeconds = 2e-6;

/// The rows that TTRANS works on at a time.
constexpr int64_t transposeRows(int64_t elementBytes) {
  return elementBytes == 1 ? 32 : 16;
}

inline int64_t widthOf(DType dtype) { return storageBytes(dtype, 1); }

enum class Instruction : uint8_t {
#define OPFORGE_INSTRUCTION(Name, ...) Name,
#include "opforge/tiling/cost/Instructions.def"
};

/// The operands that follow an instruction's destination.
enum class Form : uint8_t {
  Unary,
  Binary,
  WithScalar,
  /// A tile, a value for each of its rows, and a tmp.
  WithRows,
  /// A tile, and a value for each of its columns.
  WithColumns,
  /// A tile, whose rows are reduced, and a tmp.
  OfRows,
  OfColumns,
  Own,
};

struct InstructionInfo {
  Instruction instruction;
  std::string_view mnemonic;
  Form form;
  /// On A2/A3.
  DTypeSet dtypes;
  Speeds::Cycles cycles;
};

std::span<const InstructionInfo> allInstructions();
inline const InstructionInfo &infoOf(Instruction instruction) {
  return allInstructions()[static_cast<size_t>(instruction)];
}

/// The binary instruction that `instruction` applies: Add for AddScalar, RowAdd
/// and SumOfRows. Any other is itself.
Instruction arithmeticOf(Instruction instruction);
/// The reverse, if the chip has it.
std::optional<Instruction> inForm(Instruction arithmetic, Form form);

/// Whether TCVT has this conversion.
bool canConvert(DType from, DType to);

enum class Comparison : uint8_t { EQ, NE, LT, LE, GT, GE };
enum class Rounding : uint8_t { Nearest, Down, Up, TowardsZero };

/// The valid region of an instruction's widest tile.
struct Work {
  DType dtype;
  int64_t rows;
  int64_t columns;
  /// Whether no gap parts its rows.
  bool isDense = false;
};

double cyclesOf(Instruction instruction, const Work &work,
                const Speeds &speeds);
/// For a transfer with a burst for each of its rows.
double cyclesOf(const Speeds::Path &path, int64_t rows, int64_t rowBytes,
                const Speeds &speeds);
/// The time in which all cores could read and write this much, at peak rates.
double floorSeconds(int64_t bytesRead, int64_t bytesWritten,
                    const Target &target);

} // namespace opforge::chip

#endif // OPFORGE_TILING_COST_INSTRUCTIONS_H
