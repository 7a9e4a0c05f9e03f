#include "opforge/ops/pto/lowering/CpuSimulator.h"

#include "opforge/ops/pto/ir/Dialect.h"

using namespace mlir;

namespace opforge::pto {

constexpr StringLiteral kReductionOverloads = R"(
// On the CPU simulator these reductions want tiles of one capacity, and those of columns take no i16 or i32.
template <int Rows, int Columns, typename T>
auto tileAt(T *data, int rows, int columns) {
  Tile<TileType::Vec, T, Rows, Columns, BLayout::RowMajor, -1, -1> tile(rows, columns);
  tile.data() = data;
  return tile;
}
template <typename Dst, typename Src, typename Tmp>
void TROWSUM(Dst &dst, Src &src, Tmp &tmp) {
  auto alike = tileAt<Dst::Rows, Src::Cols>(src.data(), src.GetValidRow(), src.GetValidCol());
  pto::TROWSUM(dst, alike, tmp);
}
template <typename Dst, typename Src, typename Combine>
void combineRows(Dst &dst, Src &src, Combine combine) {
  auto total = tileAt<1, Src::Cols>(dst.data(), 1, src.GetValidCol());
  for (int index = 0; index < src.GetValidRow(); ++index) {
    auto row = tileAt<1, Src::Cols>(src.data() + index * Src::Cols, 1, src.GetValidCol());
    index == 0 ? TMOV(total, row) : combine(total, row);
  }
}
template <typename Dst, typename Src>
void TCOLSUM(Dst &dst, Src &src) { combineRows(dst, src, [](auto &a, auto &b) { return TADD(a, a, b); }); }
template <typename Dst, typename Src>
void TCOLMAX(Dst &dst, Src &src) { combineRows(dst, src, [](auto &a, auto &b) { return TMAX(a, a, b); }); }
)";

constexpr StringLiteral kRoundingOverload = R"(
// The CPU simulator copies from float to float, where the device rounds to whole numbers.
template <typename Dst, typename Src>
  requires std::is_same_v<typename Dst::DType, float> && std::is_same_v<typename Src::DType, float>
void TCVT(Dst &dst, Src &src, RoundMode mode) {
  for (int row = 0; row < src.GetValidRow(); ++row)
    for (int column = 0; column < src.GetValidCol(); ++column)
      dst.SetElement(row, column, applyRoundingToIntegral(src.GetElement(row, column), mode));
}
)";

std::string overloadForCpuSimulator(Block &kernels) {
  bool reduces = false;
  bool rounds = false;
  kernels.walk([&](Operation *op) {
    reduces |= isa<RowSumOp, ColumnSumOp, ColumnMaxOp>(op);
    if (auto conversion = dyn_cast<ConvertOp>(op))
      rounds |= conversion.getDst().getType().getElementType().isF32() &&
                conversion.getSrc().getType().getElementType().isF32();
  });
  if (!reduces && !rounds)
    return "";
  return "\n#ifdef __CPU_SIM" + (reduces ? kReductionOverloads.str() : "") +
         (rounds ? kRoundingOverload.str() : "") + "#endif\n";
}

} // namespace opforge::pto
