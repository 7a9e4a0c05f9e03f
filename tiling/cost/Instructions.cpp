#include "opforge/tiling/cost/Instructions.h"

#include <array>

namespace opforge::chip {
namespace {

constexpr double kGib = 1 << 30;

struct Family {
  Instruction arithmetic;
  std::vector<Instruction> forms;
};

std::span<const Family> allFamilies() {
  using enum Instruction;
  static const std::array<Family, 6> kFamilies{{
      {Add, {Add, AddScalar, RowAdd, ColumnAdd, SumOfRows, SumOfColumns}},
      {Sub, {Sub, RowSub, ColumnSub}},
      {Mul,
       {Mul, MulScalar, RowMul, ColumnMul, ProductOfRows, ProductOfColumns}},
      {Div, {Div, RowDiv, ColumnDiv}},
      {Max, {Max, MaxScalar, RowMax, ColumnMax, MaxOfRows, MaxOfColumns}},
      {Min, {Min, MinScalar, RowMin, ColumnMin, MinOfRows, MinOfColumns}},
  }};
  return kFamilies;
}

/// Each step of a reduction of rows waits for the one before.
int64_t reductionWaits(Instruction instruction, const Work &work) {
  constexpr int64_t kWaitCycles = 17;
  int64_t rowBytes = storageBytes(work.dtype, work.columns);
  // These go through each row alone, a block at a time.
  if (instruction == Instruction::ProductOfRows ||
      kindOf(work.dtype) != DTypeKind::Float)
    return work.rows * divideCeil(rowBytes, kBlockBytes) * kWaitCycles;
  return (divideCeil(rowBytes, kRepeatBytes) - 1) * kWaitCycles;
}

} // namespace

std::span<const InstructionInfo> allInstructions() {
  using enum DType;
  constexpr DTypeSet kFloats{F16, F32};
  constexpr DTypeSet kIntegers{I16, I32};
  constexpr DTypeSet kBits{I16};
  constexpr DTypeSet kBasic = kFloats | kIntegers;
  constexpr DTypeSet kCompared = kFloats | DTypeSet{I32};
  constexpr DTypeSet kWords = kBasic | DTypeSet{BF16};
  constexpr DTypeSet kNarrow = kWords | DTypeSet{I8};
  constexpr DTypeSet kAny = kNarrow | DTypeSet{I64};
  static constexpr auto kTable = std::to_array<InstructionInfo>({
#define OPFORGE_INSTRUCTION(Name, mnemonic, Operands, dtypes, ...)             \
  {Instruction::Name, #mnemonic, Form::Operands, dtypes, {__VA_ARGS__}},
#include "opforge/tiling/cost/Instructions.def"
  });
  return kTable;
}

Instruction arithmeticOf(Instruction instruction) {
  for (const Family &family : allFamilies())
    if (std::ranges::count(family.forms, instruction))
      return family.arithmetic;
  return instruction;
}

std::optional<Instruction> inForm(Instruction arithmetic, Form form) {
  for (const Family &family : allFamilies())
    for (Instruction instruction : family.forms)
      if (family.arithmetic == arithmetic && infoOf(instruction).form == form)
        return instruction;
  return std::nullopt;
}

bool canConvert(DType from, DType to) {
  using enum DType;
  switch (from) {
  case F32:
    return DTypeSet{F16, BF16, F32, I16, I32, I64}.contains(to);
  case F16:
    return DTypeSet{F32, I8, I16, I32}.contains(to);
  case BF16:
  case I64:
    return to == F32 || to == I32;
  case I8:
    return to == F16;
  case I16:
    return to == F16 || to == F32;
  case I32:
    return DTypeSet{F32, I16, I64}.contains(to);
  default:
    return false;
  }
}

double cyclesOf(Instruction instruction, const Work &work,
                const Speeds &speeds) {
  const InstructionInfo &info = infoOf(instruction);
  auto given = speeds.instructions.find(info.mnemonic);
  const Speeds::Cycles &rate =
      given == speeds.instructions.end() ? info.cycles : given->second;

  // A gather is paced by its indices.
  int64_t rowBytes =
      storageBytes(instruction == Instruction::Gather ? DType::I32 : work.dtype,
                   work.columns);
  int64_t rows = work.rows;
  int64_t repeats = rows * divideCeil(rowBytes, kRepeatBytes);
  bool endsInPartialRepeat =
      rowBytes > kRepeatBytes && rowBytes % kRepeatBytes != 0;
  int64_t extra = 0;
  if (info.form <= Form::WithScalar) {
    // What it costs to mask the lanes of a partial repeat.
    constexpr int64_t kMaskCycles = 17;
    if (work.isDense)
      repeats = divideCeil(rows * rowBytes, kRepeatBytes);
    if (endsInPartialRepeat)
      extra = kMaskCycles;
  } else if (info.form == Form::OfRows) {
    extra = reductionWaits(instruction, work);
  } else if (info.form == Form::OfColumns) {
    // All but the sum go down the rows again for a last, partial repeat.
    if (instruction != Instruction::SumOfColumns && endsInPartialRepeat)
      rows *= 2;
  } else if (instruction == Instruction::Transpose) {
    // It sets up each column of blocks, and a repeat turns 16 of them. The
    // result is then copied from the tmp.
    constexpr int64_t kBlocksTurned = 16;
    rows = divideCeil(rowBytes, kBlockBytes);
    repeats = rows * divideCeil(work.rows, kBlocksTurned) *
              (widthOf(work.dtype) == 1 ? 2 : 1);
    extra = static_cast<int64_t>(cyclesOf(
        Instruction::Move, {work.dtype, 1, work.rows * work.columns}, speeds));
  }
  return rate.start + rate.perRow * static_cast<double>(rows) +
         rate.perRepeat * static_cast<double>(repeats) +
         static_cast<double>(extra);
}

double cyclesOf(const Speeds::Path &path, int64_t rows, int64_t rowBytes,
                const Speeds &speeds) {
  auto bytes =
      static_cast<double>(rows * std::max(rowBytes, speeds.leastBurstBytes));
  return (path.startBytes + bytes) / (path.peakGibPerSecond * kGib) *
         speeds.gigahertz * 1e9;
}

double floorSeconds(int64_t bytesRead, int64_t bytesWritten,
                    const Target &target) {
  const Speeds &speeds = target.speeds;
  return std::max(static_cast<double>(bytesRead) /
                      speeds.gmToUb.peakGibPerSecond,
                  static_cast<double>(bytesWritten) /
                      speeds.ubToGm.peakGibPerSecond) /
         kGib / static_cast<double>(target.cores);
}

} // namespace opforge::chip
