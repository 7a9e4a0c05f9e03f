#include "opforge/kernels/nn/Band.h"

#include "opforge/kernels/nn/Tuning.h"

#include <bit>
#include <ranges>

namespace opforge {

/// The positions that `windows` cover, some of which may be padding.
static Range positionsUnder(const WindowAxis &axis, Range windows) {
  int64_t first = windows.begin * axis.stride - axis.low;
  return {first, first + axis.span(windows.size())};
}

static bool readsPadding(const WindowAxis &axis, Range windows) {
  Range read = positionsUnder(axis, windows);
  return read.begin < 0 || read.end > axis.positions;
}

/// Planes that lie a power of two apart evict each other from the caches.
static bool hasCollidingPlanes(const Band::Image &image) {
  return image.isReread && image.planes > nn_tuning::kMostCollidingPlanes &&
         image.planeStride % nn_tuning::kCollidingStride == 0;
}

Band::Band(const Image &image)
    : image(image), phases(image.needsAdjacentWindows ? image.width.stride : 1),
      isCopied(phases > 1 || hasCollidingPlanes(image) ||
               readsPadding(image.height, {0, image.height.windows}) ||
               readsPadding(image.width, {0, image.width.windows})) {}

double Band::bytesUnder(int64_t rows, int64_t columns) const {
  return static_cast<double>(image.planes * pixelBytes()) *
         static_cast<double>(image.height.span(rows)) *
         static_cast<double>(alignUp(image.width.span(columns), phases));
}

std::optional<Band> Band::fit(const Image &image, const Limits &limits) {
  Band band(image);
  auto fits = [&](int64_t rows, int64_t columns) {
    double bytes = band.bytesUnder(rows, columns);
    bool isWanted = rows * columns <= limits.leastWindows ||
                    bytes <= static_cast<double>(limits.bytes);
    return isWanted && rows * columns <= limits.mostWindows &&
           (!band.isCopied ||
            bytes <= static_cast<double>(limits.mostScratchBytes));
  };
  auto mostThatFit = [&](int64_t windows, const auto &holds) {
    auto counts =
        std::views::iota(int64_t{1}, std::min(windows, limits.mostWindows) + 1);
    return std::ranges::partition_point(counts, holds) - counts.begin();
  };
  band.mostColumns = static_cast<int64_t>(mostThatFit(
      image.width.windows, [&](int64_t columns) { return fits(1, columns); }));
  if (band.mostColumns == 0)
    return std::nullopt;
  if (band.mostColumns == image.width.windows)
    band.mostRows = static_cast<int64_t>(
        mostThatFit(image.height.windows, [&](int64_t rows) {
          return fits(rows, band.mostColumns);
        }));

  int64_t pixels =
      band.isCopied ? alignUp(image.width.span(band.mostColumns), band.phases)
                    : image.width.positions;
  band.rowStride = pixels * band.pixelBytes();
  band.planeStride = band.isCopied
                         ? image.height.span(band.mostRows) * band.rowStride
                         : image.planeStride;
  if (band.isCopied && image.isReread)
    band.planeStride = toOddLines(band.planeStride);
  return band;
}

std::span<const int64_t> Band::listWindows(const WindowBlock &block,
                                           std::byte *scratch) const {
  std::span offsets(reinterpret_cast<int64_t *>(scratch), block.size());
  auto next = offsets.begin();
  int64_t step = windowOffset(0, 1);
  for (int64_t row = 0; row < block.rows.size(); ++row)
    for (int64_t column = 0, first = windowOffset(row, 0),
                 count = block.columns.size();
         column < count; ++column)
      *next++ = first + column * step;
  return offsets;
}

Ints Band::listTaps() const {
  Ints offsets;
  for (int64_t row = 0; row < image.height.taps; ++row)
    for (int64_t tap = 0; tap < image.width.taps; ++tap) {
      auto [pixel, phase] = std::div(tap * image.width.dilation, phases);
      offsets.push_back(row * image.height.dilation * rowStride +
                        phase * (rowStride / phases) + pixel * pixelBytes());
    }
  return offsets;
}

void Band::pad(const WindowBlock &block, float padding,
               std::byte *scratch) const {
  if (readsPadding(image.height, block.rows) ||
      readsPadding(image.width, block.columns))
    moves.fill({scratch, nullptr, planeStride, 0, image.planes},
               image.height.span(block.rows.size()) * rowStride,
               repeatTo64Bits(std::bit_cast<uint32_t>(padding), sizeof(float)));
}

const std::byte *Band::read(const WindowBlock &block, const std::byte *data,
                            int64_t planes, std::byte *scratch) const {
  Range rows = positionsUnder(image.height, block.rows);
  Range columns = positionsUnder(image.width, block.columns);
  int64_t lineBytes = image.width.positions * pixelBytes();
  if (!isCopied)
    return data + rows.begin * lineBytes + columns.begin * pixelBytes();

  Range realRows = rows.intersect({0, image.height.positions});
  Range real = columns.intersect({0, image.width.positions});
  if (realRows.empty())
    return scratch;
  for (int64_t first = real.begin;
       first < std::min(real.begin + phases, real.end); ++first) {
    auto [pixel, phase] = std::div(first - columns.begin, phases);
    Rows lines{scratch + (realRows.begin - rows.begin) * rowStride +
                   phase * (rowStride / phases) + pixel * pixelBytes(),
               data + realRows.begin * lineBytes + first * pixelBytes(),
               rowStride, lineBytes, realRows.size()};
    for (int64_t plane = 0; plane < planes; ++plane) {
      Rows own = lines.shifted(plane * planeStride, plane * image.planeStride);
      if (phases == 1)
        moves.copy(own, real.size() * pixelBytes());
      else
        moves.strided(own, divideCeil(real.end - first, phases), pixelBytes(),
                      phases * pixelBytes());
    }
  }
  return scratch;
}

} // namespace opforge
