// Data that was written in one order and read in another. Each guess at the two
// orders is tried on a sample of the bad elements.

#include "opforge/tools/compare/Patterns.h"

namespace opforge::tools {
namespace {

/// The row-major index of the origin's element that lies at `index` of the
/// storage. Nothing for padding. It is the inverse of `storageIndex`.
std::optional<int64_t> originIndex(const Placement &placement,
                                   const Ints &sizes, int64_t index) {
  Ints position(sizes.size());
  for (const StorageAxis &axis : llvm::reverse(placement.axes)) {
    int64_t at = index % axis.size.value();
    index /= axis.size.value();
    if (axis.originAxis)
      position[*axis.originAxis] +=
          axis.factor.part == Factor::Part::Block ? at * axis.block : at;
    else if (at != 0)
      return std::nullopt;
  }
  if (index != 0)
    return std::nullopt;
  for (auto [at, size] : llvm::zip_equal(position, sizes)) {
    if (at >= size)
      return std::nullopt;
    index = index * size + at;
  }
  return index;
}

class MisreadingSearch {
public:
  explicit MisreadingSearch(const Evidence &evidence)
      : evidence(evidence), sizes(evidence.comparison.sizes),
        origin(Shape::fromSizes(sizes)) {
    // A zero would be found in any padding, or after any Relu.
    llvm::copy_if(
        evidence.samples, std::back_inserter(samples),
        [&](int64_t index) { return realAt(evidence.actual, index) != 0; });
  }

  std::optional<Pattern> run() const {
    // Among few distinct values, a few could match by chance.
    constexpr size_t kLeastSamples = 4;
    constexpr int64_t kLeastBadOneIn = 20;
    if (samples.size() < kLeastSamples ||
        evidence.comparison.bad * kLeastBadOneIn < evidence.comparison.elements)
      return std::nullopt;
    std::optional<Pattern> swap = findSwap();
    return swap ? swap : findLayouts();
  }

private:
  bool explains(const Placement &written, const Placement &read) const {
    size_t missesLeft = samples.size() / 20;
    for (int64_t index : samples) {
      std::optional<int64_t> source = originIndex(
          written, sizes, storageIndex(read, origin, positionOf(index, sizes)));
      if (source && evidence.comparison.tolerance.accepts(
                        realAt(evidence.actual, index),
                        realAt(evidence.reference, *source)))
        continue;
      if (missesLeft == 0)
        return false;
      --missesLeft;
    }
    return true;
  }

  std::optional<Pattern> findSwap() const {
    Placement inOrder;
    for (size_t axis = 0; axis < sizes.size(); ++axis)
      inOrder.axes.push_back({{"...", Factor::Part::Whole}, sizes[axis], axis});
    for (size_t first = 0; first < sizes.size(); ++first) {
      for (size_t second = first + 1; second < sizes.size(); ++second) {
        Placement swapped = inOrder;
        std::swap(swapped.axes[first], swapped.axes[second]);
        if (sizes[first] > 1 && sizes[second] > 1 &&
            (explains(swapped, inOrder) || explains(inOrder, swapped)))
          return Pattern{"axes_swapped", fmt::format("axes swapped: {} and {}",
                                                     evidence.nameOf(first),
                                                     evidence.nameOf(second))};
      }
    }
    return std::nullopt;
  }

  /// The tensor's own comes first, then the commonest.
  std::vector<std::pair<Layout, Placement>> listLayouts() const {
    Format named = evidence.layout.origin;
    std::vector<Layout> layouts{{named, named}};
    if (!evidence.layout.isIdentity() && evidence.layout.groups == 1)
      layouts.insert(layouts.begin(), evidence.layout);
    for (Format plain : {Format::NCHW, Format::NHWC, Format::HWCN,
                         Format::NCDHW, Format::NDHWC})
      if (named != Format::ND && factorsOf(plain).size() == sizes.size())
        layouts.push_back({named, plain});
    for (Format blocked : {Format::NC1HWC0, Format::NDC1HWC0,
                           Format::FRACTAL_NZ, Format::FRACTAL_Z})
      for (int64_t c0 : {16, 8, 32, 4})
        if (named != Format::ND || isPositional(blocked))
          layouts.push_back({named, blocked, c0});
    std::vector<std::pair<Layout, Placement>> placed;
    for (const Layout &layout : layouts)
      if (Result<Placement> placement = place(origin, layout);
          placement.ok() && placement->requirement.isProven() &&
          layout.storage != Format::C1HWNCoC0)
        placed.emplace_back(layout, *placement);
    return placed;
  }

  static std::string describe(const Layout &layout) {
    return isBlocked(layout.storage)
               ? fmt::format("{} with C0 = {}", layout.storage, layout.c0)
               : std::string(toString(layout.storage));
  }

  std::optional<Pattern> findLayouts() const {
    std::vector<std::pair<Layout, Placement>> layouts = listLayouts();
    for (const auto &[read, readPlacement] : layouts) {
      for (const auto &[written, writtenPlacement] : layouts) {
        if (!explains(writtenPlacement, readPlacement))
          continue;
        bool isC0 = written.storage == read.storage;
        return Pattern{isC0 ? "wrong_c0" : "wrong_format",
                       fmt::format("wrong {}: written as {}, and read as {}",
                                   isC0 ? "C0" : "format", describe(written),
                                   describe(read))};
      }
    }
    return std::nullopt;
  }

  const Evidence &evidence;
  const Ints &sizes;
  Shape origin;
  Ints samples;
};

} // namespace

std::optional<Pattern> findMisreading(const Evidence &evidence) {
  return MisreadingSearch(evidence).run();
}

} // namespace opforge::tools
