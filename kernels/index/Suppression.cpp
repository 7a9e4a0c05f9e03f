// Non-maximum suppression: by falling score, a box is kept unless it overlaps a
// kept one too much.

#include "opforge/tiling/ops/index/Suppression.h"

#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/simd/Unaligned.h"

#include <cmath>

namespace opforge {
namespace {

struct DetectedBox {
  std::array<float, 2> low;
  std::array<float, 2> high;

  float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  /// Whether the intersection is more than this share of the union.
  bool overlaps(const DetectedBox &other, float share) const {
    float common = 1;
    for (size_t axis : {0, 1})
      common *= std::max(std::min(high[axis], other.high[axis]) -
                             std::max(low[axis], other.low[axis]),
                         0.0F);
    return common > 0 && common / (area() + other.area() - common) > share;
  }
};

class SuppressionKernel : public Kernel {
public:
  using Kernel::Kernel;

  Status run(const KernelArgs &args) const override {
    auto share = loadAt<float>(args.inputs[kOverlapInput], 0);
    if (std::isnan(share) || share < 0 || share > 1)
      return makeError("'iou_threshold' is {}, expected 0 to 1", share);
    // Each list has room for its limit at first, and the gaps are then closed.
    forEachTile(args, [&](size_t, const Box &box) {
      for (int64_t list = box[0].begin; list < box[0].end; ++list)
        storeAt<int64_t>(args.workspace, list, select(args, list, share));
    });
    int64_t total = 0;
    for (int64_t list = 0;
         loops.limit > 0 && list < loops.images * loops.classes; ++list) {
      auto count = loadAt<int64_t>(args.workspace, list);
      std::memmove(args.outputs[0] + total * kRowBytes,
                   args.outputs[0] + list * loops.limit * kRowBytes,
                   count * kRowBytes);
      total += count;
    }
    args.dataDependentSizes[0] = total;
    return {};
  }

private:
  /// An image, a class and a box.
  using Row = std::array<int64_t, 3>;
  static constexpr int64_t kRowBytes = sizeof(Row);
  static constexpr size_t kOverlapInput = 3;
  static constexpr size_t kScoreInput = 4;

  DetectedBox readBox(const std::byte *boxes, int64_t index) const {
    auto [a, b, c, d] = loadAt<std::array<float, 4>>(boxes, index);
    if (loops.isCentred)
      return {{a - c / 2, b - d / 2}, {a + c / 2, b + d / 2}};
    return {{std::min(a, c), std::min(b, d)}, {std::max(a, c), std::max(b, d)}};
  }

  /// Writes the rows of one class of one image, and counts them.
  int64_t select(const KernelArgs &args, int64_t list, float share) const {
    std::optional<float> least;
    if (args.inputs.size() > kScoreInput)
      least = loadAt<float>(args.inputs[kScoreInput], 0);
    // The greatest pair has the best score, and among equals the first box.
    std::vector<std::pair<float, int64_t>> heap;
    for (int64_t box = 0; box < loops.boxes; ++box) {
      auto score = loadAt<float>(args.inputs[1], list * loops.boxes + box);
      if (least ? score > *least : !std::isnan(score))
        heap.emplace_back(score, -box);
    }
    std::ranges::make_heap(heap);

    int64_t image = list / loops.classes;
    std::vector<DetectedBox> kept;
    for (; !heap.empty() && std::ssize(kept) < loops.limit; heap.pop_back()) {
      std::ranges::pop_heap(heap);
      int64_t index = -heap.back().second;
      DetectedBox box = readBox(args.inputs[0], image * loops.boxes + index);
      if (std::ranges::any_of(kept, [&](const DetectedBox &better) {
            return box.overlaps(better, share);
          }))
        continue;
      storeAt<Row>(args.outputs[0], list * loops.limit + std::ssize(kept),
                   {image, list % loops.classes, index});
      kept.push_back(box);
    }
    return std::ssize(kept);
  }

  const SuppressionLoops &loops = getPlan().loops.get<SuppressionLoops>();
};

} // namespace

std::unique_ptr<Kernel> makeSuppressionKernel(const Plan &plan) {
  return std::make_unique<SuppressionKernel>(plan);
}

} // namespace opforge
