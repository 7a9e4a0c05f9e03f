// The inner loops of a Resize that interpolates f32. Each rounds both products
// and then their sum, as the plain loops beside them do.

#ifndef OPFORGE_KERNELS_NN_BLENDS_H
#define OPFORGE_KERNELS_NN_BLENDS_H

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace opforge {

/// A row of two taps for each output, where a vector of outputs reads no more
/// than one vector of the input, as in any upsampling.
struct PairTable {
  /// Empty if the row is not like that. `sources` and `weights` have two
  /// entries for each output.
  static PairTable make(std::span<const int64_t> sources,
                        std::span<const float> weights, int64_t inputs,
                        int64_t lanes);

  int64_t outputs = 0;
  /// For each vector, where its input starts. The last overlaps the one before.
  std::vector<int64_t> starts;
  /// For each vector, those of its first taps and then of its second.
  std::vector<int32_t> lanes;
  std::vector<float> weights;
};

struct BlendLoops {
  int64_t lanes;
  void (*pairs)(std::byte *out, const std::byte *in, const PairTable &table);
  /// Writes the weighted sum of two rows to `out`, or adds it.
  void (*rows)(std::byte *out, const std::byte *a, const std::byte *b,
               const float *weights, int64_t length, bool adds);
};

/// For the best instruction set that this CPU has.
BlendLoops selectBlendLoops();

} // namespace opforge

#endif // OPFORGE_KERNELS_NN_BLENDS_H
