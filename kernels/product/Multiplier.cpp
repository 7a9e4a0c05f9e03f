#include "opforge/kernels/product/Multiplier.h"

#include "opforge/kernels/product/Tuning.h"
#include "opforge/kernels/simd/Unaligned.h"

namespace opforge {

/// `after` is where the panel that follows starts.
void Multiplier::sumInBlocks(const Panel &whole, const Lookahead &after) const {
  static constexpr PanelBias kZeros{};
  int64_t depth = std::ssize(whole.left.terms);
  int64_t size =
      divideCeil(depth, divideCeil(depth, product_tuning::kBlockTerms));
  Panel block = whole;
  block.next = after;
  block.next.bytes = size * whole.right.rowStride;
  for (int64_t term = 0; term < depth; term += size) {
    bool isLast = term + size >= depth;
    block.left.terms =
        whole.left.terms.subspan(term, std::min(size, depth - term));
    block.next.data = isLast ? after.data : block.right.data + block.next.bytes;
    block.finish = isLast ? whole.finish : Finish();
    loops.multiply(block);
    block.right.data += block.next.bytes;
    block.start = kZeros.data();
    block.addsToOut = true;
  }
}

/// For a plain result whose rows end inside the panel's last vector.
void Multiplier::sumRagged(const Panel &whole, int64_t columns) const {
  constexpr int64_t kRows = 16 * product_tuning::kTileRows;
  alignas(kLineBytes) std::array<float, kRows * kMostPanelColumns> buffer;
  int64_t width = whole.vectors * loops.lanes;
  Panel part = whole;
  part.out = {reinterpret_cast<std::byte *>(buffer.data()), width * kFloatBytes,
              loops.lanes * kFloatBytes};
  part.finish = {};
  const auto &[residual, least, most] = whole.finish;
  bool isFinished = !residual && !whole.finish.clamps();
  int64_t rows = std::ssize(whole.left.rows);
  for (int64_t first = 0; first < rows; first += kRows) {
    int64_t count = std::min(kRows, rows - first);
    part.left.rows = whole.left.rows.subspan(first, count);
    sumInBlocks(part, {part.right.data});
    for (int64_t row = 0; !isFinished && row < count; ++row)
      for (int64_t column = 0; column < columns; ++column) {
        float &sum = buffer[row * width + column];
        if (residual)
          sum += loadAt<float>(residual + (first + row) * whole.out.rowStride,
                               column);
        sum = std::min(std::max(sum, least), most);
      }
    moves.copy({whole.out.data + first * whole.out.rowStride, part.out.data,
                whole.out.rowStride, part.out.rowStride, count},
               columns * kFloatBytes);
  }
}

void Multiplier::multiply(const LeftRows &left, Strips<const std::byte> right,
                          Range columns, const Sums &sums) const {
  int64_t width = loops.panelColumns();
  for (int64_t column = columns.begin; column < columns.end; column += width) {
    int64_t count = std::min(width, columns.end - column);
    PanelBias bias = biasOf(sums, column);
    Panel panel{left, panelOf(right, column), panelOf(sums.out, column),
                divideCeil(count, loops.lanes), bias.data()};
    panel.finish = sums.finish.shifted(panel.out.data - sums.out.data);
    if (!sums.hasLanes && count % loops.lanes != 0)
      sumRagged(panel, count);
    else
      sumInBlocks(panel, {.data = panelOf(right, column + width).data,
                          .count = divideCeil(width, c0),
                          .stride = right.stripStride});
  }
  clearLanes(sums, std::ssize(left.rows), columns);
}

Multiplier::PanelBias Multiplier::biasOf(const Sums &sums,
                                         int64_t column) const {
  PanelBias bias{};
  if (sums.bias)
    std::memcpy(bias.data(), sums.bias + column * kFloatBytes,
                std::min(loops.panelColumns(), sums.columns - column) *
                    kFloatBytes);
  return bias;
}

/// A NaN times the zero weights of a lane would leave a NaN there.
void Multiplier::clearLanes(const Sums &sums, int64_t rows,
                            Range columns) const {
  int64_t lanes = alignUp(sums.columns, c0) - sums.columns;
  if (sums.hasLanes && lanes > 0 && columns.end == sums.columns)
    moves.fill({panelOf(sums.out, sums.columns).data, nullptr,
                sums.out.rowStride, 0, rows},
               lanes * kFloatBytes, 0);
}

Strips<const std::byte> Multiplier::pack(std::byte *to, const std::byte *matrix,
                                         int64_t rows, Range columns,
                                         int64_t rowStride,
                                         int64_t columnStride) const {
  int64_t rowBytes = c0 * kFloatBytes;
  Rows strip{to, nullptr, rowBytes, rowStride, rows};
  for (int64_t column = columns.begin; column < columns.end;
       column += c0, strip.out += rows * rowBytes) {
    int64_t count = std::min(c0, columns.end - column);
    strip.in = matrix + column * columnStride;
    if (columnStride != kFloatBytes) {
      transpose({strip.out, strip.in},
                {.rows = rows,
                 .columns = c0,
                 .inputColumns = count,
                 .outStride = rowBytes,
                 .inStride = columnStride,
                 .inputEnd =
                     strip.in + (count - 1) * columnStride + rows * kFloatBytes,
                 .pattern = 0});
      continue;
    }
    if (count < c0)
      std::memset(strip.out, 0, rows * rowBytes);
    moves.copy(strip, count * kFloatBytes);
  }
  return {to, rowBytes, rows * rowBytes};
}

} // namespace opforge
