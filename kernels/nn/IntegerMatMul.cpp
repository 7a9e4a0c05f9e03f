// Products of 8-bit integers. oneDNN multiplies blocks of u8 by blocks of i8,
// so operands are shifted into those types, and the shifts join the zero
// points:
//   sum((a - za) * (b - zb)) = sum(a * b) - za * sum(b) - zb * sum(a - za)

#include "opforge/infershape/ops/nn/MatMul.h"
#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/nn/OpenMp.h"
#include "opforge/kernels/nn/Tuning.h"
#include "opforge/kernels/product/Cut.h"
#include "opforge/kernels/simd/Unaligned.h"
#include "opforge/tiling/ops/nn/MatMul.h"

#include <oneapi/dnnl/dnnl.hpp>

#include <numeric>

namespace opforge {
namespace {

using nn_tuning::kIntegerLines;
using nn_tuning::kIntegerTerms;

/// Unsigned, so that they wrap.
using LineSums = std::array<uint32_t, kIntegerLines>;

/// Without VNNI, oneDNN adds each pair of products in 16 bits, and saturates.
bool sumsPairsExactly() {
  using enum dnnl::cpu_isa;
  return std::ranges::count(std::array{avx2_vnni, avx512_core_vnni,
                                       avx512_core_bf16, avx512_core_amx},
                            dnnl::get_effective_cpu_isa()) > 0;
}

/// Some rows of the left operand as u8, or some columns of the right one as i8.
template <typename Element>
class IntegerBlock {
public:
  /// `batch` counts the result's matrices.
  IntegerBlock(const MatMulLoops &loops, const KernelArgs &args, int64_t batch,
               Range lines)
      : loops(loops), lines(lines) {
    int64_t matrix = loops.findMatrix(operand, batch);
    data = args.inputs[kInput] + matrix * count * loops.depth;
    for (int64_t line = 0; line < lines.size(); ++line)
      zeros[line] = static_cast<uint32_t>(
          int{shifted(kInput < loops.zeroPoints
                          ? args.inputs[kFirstZeroPoint + kInput]
                                       [(matrix * count + lines.begin + line) %
                                        operand.zeroPointSize]
                          : std::byte{0})});
  }

  /// Keeps the operand's orientation, and adds to `sums`.
  void load(Range terms) {
    Range outer = runsAlongDepth ? lines : terms;
    Range inner = runsAlongDepth ? terms : lines;
    pitch = inner.size();
    for (int64_t index = 0; index < outer.size(); ++index) {
      const std::byte *from =
          data +
          (outer.begin + index) * (runsAlongDepth ? loops.depth : count) +
          inner.begin;
      loadRun(from, index);
    }
  }

  /// As a BLAS names the orientation.
  char transposition() const { return operand.isTransposed ? 'T' : 'N'; }

  std::array<Element, kIntegerLines * kIntegerTerms> elements;
  int64_t pitch = 0;
  LineSums zeros;
  LineSums sums{};

private:
  static constexpr size_t kInput = std::is_signed_v<Element> ? 1 : 0;

  /// Flipping the top bit adds or subtracts 128.
  Element shifted(std::byte element) const {
    return static_cast<Element>(element ^ flip);
  }

  void loadRun(const std::byte *__restrict from, int64_t index) {
    Element *__restrict to = &elements[index * pitch];
    const int64_t length = pitch;
    const std::byte ownFlip = flip;
    for (int64_t at = 0; at < length; ++at)
      to[at] = static_cast<Element>(from[at] ^ ownFlip);
    if (runsAlongDepth) {
      sums[index] += std::accumulate(to, to + length, 0);
      return;
    }
    for (int64_t at = 0; at < length; ++at)
      sums[at] += to[at];
  }

  const MatMulLoops &loops;
  const MatMulLoops::Operand &operand = kInput == 0 ? loops.left : loops.right;
  Range lines;
  int64_t count = kInput == 0 ? loops.rows : loops.columns;
  bool runsAlongDepth = operand.isTransposed == (kInput == 1);
  bool isSigned =
      (kInput == 0 ? loops.operands.left : loops.operands.right).dtype ==
      DType::I8;
  std::byte flip =
      isSigned == std::is_signed_v<Element> ? std::byte{0} : std::byte{0x80};
  const std::byte *data;
};

class IntegerMatMulKernel : public Kernel {
public:
  explicit IntegerMatMulKernel(const Plan &plan)
      : Kernel(plan), loops(plan.loops.get<MatMulLoops>()) {}

  Status run(const KernelArgs &args) const override {
    forEachTile(args, [&](size_t, const Box &tile) {
      WithoutOpenMpThreads alone;
      for (int64_t batch = tile[0].begin; batch < tile[0].end; ++batch)
        forEachBlock(tile[1], kIntegerLines, 1, [&](Range rows) {
          forEachBlock(
              tile[2], kIntegerLines, nn_tuning::kColumnStep,
              [&](Range columns) { multiply(args, batch, rows, columns); });
        });
    });
    return {};
  }

private:
  using Totals = std::array<uint32_t, kIntegerLines * kIntegerLines>;

  void multiply(const KernelArgs &args, int64_t batch, Range rows,
                Range columns) const {
    IntegerBlock<uint8_t> left(loops, args, batch, rows);
    IntegerBlock<int8_t> right(loops, args, batch, columns);
    Totals totals;
    std::fill_n(totals.begin(), rows.size() * columns.size(), 0);
    forEachBlock({0, loops.depth}, kIntegerTerms, 4, [&](Range terms) {
      left.load(terms);
      right.load(terms);
      CutSizes sizes{rows.size(), columns.size(), terms.size()};
      if (isExact)
        return addProduct(left, right, sizes, 1, totals);
      // a = 2 * (a / 2) + a % 2, and neither part can saturate a pair.
      std::span own =
          std::span(left.elements).first(rows.size() * terms.size());
      IntegerBlock<uint8_t> part = left;
      std::ranges::transform(own, part.elements.begin(),
                             [](uint8_t a) -> uint8_t { return a / 2; });
      addProduct(part, right, sizes, 2, totals);
      std::ranges::transform(own, part.elements.begin(),
                             [](uint8_t a) -> uint8_t { return a % 2; });
      addProduct(part, right, sizes, 1, totals);
    });
    for (int64_t row = 0; row < rows.size(); ++row) {
      uint32_t zero = left.zeros[row];
      uint32_t centred =
          left.sums[row] - zero * static_cast<uint32_t>(loops.depth);
      int64_t first = (batch * loops.rows + rows.begin + row) * loops.columns +
                      columns.begin;
      std::byte *out = args.outputs[0];
      for (int64_t column = 0; column < columns.size(); ++column)
        storeAt<uint32_t>(out, first + column,
                          totals[row * columns.size() + column] -
                              zero * right.sums[column] -
                              right.zeros[column] * centred);
    }
  }

  /// A block's sum is at most 2^15 * kIntegerTerms, which is exact even where
  /// oneDNN passes it through f32.
  static void addProduct(const IntegerBlock<uint8_t> &left,
                         const IntegerBlock<int8_t> &right, CutSizes sizes,
                         uint32_t factor, Totals &totals) {
    auto [rows, columns, terms] = sizes;
    std::array<int32_t, kIntegerLines * kIntegerLines> sums;
    constexpr int32_t kNoOffset = 0;
    dnnl::error::wrap_c_api(
        dnnl_gemm_u8s8s32(left.transposition(), right.transposition(), 'F',
                          rows, columns, terms, 1, left.elements.data(),
                          left.pitch, 0, right.elements.data(), right.pitch, 0,
                          0, sums.data(), columns, &kNoOffset),
        "oneDNN could not multiply integers");
    for (int64_t index = 0; index < rows * columns; ++index)
      totals[index] += factor * static_cast<uint32_t>(sums[index]);
  }

  const MatMulLoops &loops;
  bool isExact = sumsPairsExactly();
};

} // namespace

std::unique_ptr<Kernel> makeIntegerMatMulKernel(const Plan &plan) {
  return std::make_unique<IntegerMatMulKernel>(plan);
}

} // namespace opforge
