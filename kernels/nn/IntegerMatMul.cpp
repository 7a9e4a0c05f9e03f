// Products of 8-bit integers. Sums have to be exact, with a zero point for
// each row and column, so these are our own: blocks of both operands are
// widened to i16, less their zero points, with the summed axis innermost.

#include "opforge/infershape/ops/nn/MatMul.h"
#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/nn/Tuning.h"
#include "opforge/tiling/ops/nn/MatMul.h"

#include <cstring>

namespace opforge {
namespace {

using nn_tuning::kIntegerLines;
using nn_tuning::kIntegerTerms;

using WideBlock = std::array<std::array<int16_t, kIntegerTerms>, kIntegerLines>;

/// The rows of a left operand, or the columns of a right one.
class IntegerLines {
public:
  IntegerLines(const MatMulLoops &loops, size_t input, const KernelArgs &args)
      : loops(loops), operand(input == 0 ? loops.left : loops.right),
        count(input == 0 ? loops.rows : loops.columns),
        runsAlongDepth(operand.isTransposed == (input == 1)),
        signBit(
            (input == 0 ? loops.operands.left : loops.operands.right).dtype ==
                    DType::I8
                ? 0x80
                : 0),
        data(args.inputs[input]),
        zeroPoints(input < loops.zeroPoints
                       ? args.inputs[kFirstZeroPoint + input]
                       : nullptr) {}

  /// `batch` counts the result's matrices.
  void widen(int64_t batch, Range lines, Range terms, WideBlock &block) const {
    int64_t matrix = loops.findMatrix(operand, batch);
    int64_t lineStride = runsAlongDepth ? loops.depth : 1;
    int64_t termStride = runsAlongDepth ? 1 : count;
    for (int64_t line = lines.begin; line < lines.end; ++line) {
      int zero =
          zeroPoints
              ? biased(
                    zeroPoints[(matrix * count + line) % operand.zeroPointSize])
              : signBit;
      const std::byte *first = data + matrix * count * loops.depth +
                               line * lineStride + terms.begin * termStride;
      int16_t *wide = block[line - lines.begin].data();
      for (int64_t term = 0; term < terms.size(); ++term)
        wide[term] =
            static_cast<int16_t>(biased(first[term * termStride]) - zero);
    }
  }

private:
  /// The element, plus 128 if it is signed.
  int biased(std::byte element) const {
    return std::to_integer<int>(element) ^ signBit;
  }

  const MatMulLoops &loops;
  const MatMulLoops::Operand &operand;
  int64_t count;
  bool runsAlongDepth;
  int signBit;
  const std::byte *data;
  const std::byte *zeroPoints;
};

/// A block's sum is at most 255^2 * kIntegerTerms, which fits.
int32_t dotIntegers(const int16_t *a, const int16_t *b, int64_t terms) {
  int32_t sum = 0;
  for (int64_t term = 0; term < terms; ++term)
    sum += a[term] * b[term];
  return sum;
}

Range blockAt(int64_t begin, int64_t size, int64_t end) {
  return {begin, std::min(begin + size, end)};
}

class IntegerMatMulKernel : public Kernel {
public:
  explicit IntegerMatMulKernel(const Plan &plan)
      : Kernel(plan), loops(plan.loops.get<MatMulLoops>()) {}

  Status run(const KernelArgs &args) const override {
    forEachTile(args, [&](size_t, const Box &tile) {
      Range rows = tile[1];
      Range columns = tile[2];
      for (int64_t batch = tile[0].begin; batch < tile[0].end; ++batch)
        for (int64_t row = rows.begin; row < rows.end; row += kIntegerLines)
          for (int64_t column = columns.begin; column < columns.end;
               column += kIntegerLines)
            multiply(args, batch, blockAt(row, kIntegerLines, rows.end),
                     blockAt(column, kIntegerLines, columns.end));
    });
    return {};
  }

private:
  void multiply(const KernelArgs &args, int64_t batch, Range rows,
                Range columns) const {
    IntegerLines left(loops, 0, args);
    IntegerLines right(loops, 1, args);
    WideBlock a;
    WideBlock b;
    // Unsigned, so that they wrap.
    std::array<std::array<uint32_t, kIntegerLines>, kIntegerLines> sums{};
    for (int64_t term = 0; term < loops.depth; term += kIntegerTerms) {
      Range terms = blockAt(term, kIntegerTerms, loops.depth);
      left.widen(batch, rows, terms, a);
      right.widen(batch, columns, terms, b);
      for (int64_t row = 0; row < rows.size(); ++row)
        for (int64_t column = 0; column < columns.size(); ++column)
          sums[row][column] += static_cast<uint32_t>(
              dotIntegers(a[row].data(), b[column].data(), terms.size()));
    }
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      int64_t first =
          (batch * loops.rows + row) * loops.columns + columns.begin;
      std::memcpy(args.outputs[0] + first * sizeof(uint32_t),
                  sums[row - rows.begin].data(),
                  columns.size() * sizeof(uint32_t));
    }
  }

  const MatMulLoops &loops;
};

} // namespace

std::unique_ptr<Kernel> makeIntegerMatMulKernel(const Plan &plan) {
  return std::make_unique<IntegerMatMulKernel>(plan);
}

} // namespace opforge
