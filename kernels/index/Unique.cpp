// Finds distinct slices by sorting them.

#include "opforge/tiling/ops/index/Unique.h"

#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/simd/Unaligned.h"

#include <bit>
#include <cmath>
#include <numeric>

namespace opforge {
namespace {

/// Keys are ordered as their numbers are. The two zeros have one key, and so do
/// all NaNs, which come last.
uint64_t uniqueKeyOf(const Scalar &number) {
  constexpr uint64_t kTopBit = uint64_t{1} << 63;
  if (const auto *natural = std::get_if<uint64_t>(&number))
    return *natural;
  if (const auto *integer = std::get_if<int64_t>(&number))
    return static_cast<uint64_t>(*integer) ^ kTopBit;
  double real = std::get<double>(number);
  if (std::isnan(real))
    return ~uint64_t{0};
  auto magnitude = std::bit_cast<uint64_t>(std::abs(real));
  return real < 0 ? kTopBit - magnitude : kTopBit + magnitude;
}

class UniqueKernel : public Kernel {
public:
  using Kernel::Kernel;

  Status run(const KernelArgs &args) const override {
    std::vector<uint64_t> keys = readKeys(args.inputs[0]);
    auto precedes = [&](int64_t a, int64_t b) {
      return std::ranges::lexicographical_compare(
          std::span(keys).subspan(a * width, width),
          std::span(keys).subspan(b * width, width));
    };
    Ints order(loops.lines.size);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](int64_t a, int64_t b) {
      return a < b ? !precedes(b, a) : precedes(a, b);
    });

    Ints firsts;
    Ints firstLike(order.size());
    for (int64_t slice : order) {
      if (firsts.empty() || precedes(firsts.back(), slice))
        firsts.push_back(slice);
      firstLike[slice] = firsts.back();
    }
    if (!loops.isSorted)
      std::ranges::sort(firsts);
    Ints placeOf(order.size());
    for (int64_t place = 0; place < std::ssize(firsts); ++place) {
      storeAt<int64_t>(args.outputs[0], place, firsts[place]);
      placeOf[firsts[place]] = place;
    }
    for (int64_t slice = 0; slice < loops.lines.size; ++slice)
      storeAt<int64_t>(args.outputs[1], slice, placeOf[firstLike[slice]]);
    args.dataDependentSizes[0] = std::ssize(firsts);
    return {};
  }

private:
  /// Slice by slice.
  std::vector<uint64_t> readKeys(const std::byte *x) const {
    const auto &[outers, size, inners] = loops.lines;
    std::vector<uint64_t> keys;
    keys.reserve(size * width);
    for (int64_t slice = 0; slice < size; ++slice)
      for (int64_t outer = 0; outer < outers; ++outer)
        for (int64_t inner = 0; inner < inners; ++inner)
          keys.push_back(uniqueKeyOf(decodeScalar(
              loadElement(x, (outer * size + slice) * inners + inner,
                          loops.dtype),
              loops.dtype)));
    return keys;
  }

  const UniqueLoops &loops = getPlan().loops.get<UniqueLoops>();
  int64_t width = loops.lines.outer * loops.lines.inner;
};

} // namespace

std::unique_ptr<Kernel> makeUniqueKernel(const Plan &plan) {
  return std::make_unique<UniqueKernel>(plan);
}

} // namespace opforge
