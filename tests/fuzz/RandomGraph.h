// A valid graph made from a fuzzer's bytes, with each tensor's elements from
// naive loops. They are whole numbers, small enough that every sum is exact.

#ifndef OPFORGE_TESTS_FUZZ_RANDOMGRAPH_H
#define OPFORGE_TESTS_FUZZ_RANDOMGRAPH_H

#include "opforge/registry/Attributes.h"

#include <fuzzer/FuzzedDataProvider.h>

#include <array>

namespace opforge::fuzzing {

/// An NCHW shape, or a position in one.
using Index = std::array<int64_t, 4>;

struct Image {
  std::string name;
  Index shape;
  std::vector<float> elements;
  /// As the graph declares it.
  std::string type;

  float &operator[](const Index &at);
  float operator[](const Index &at) const;
};

class RandomGraph {
public:
  explicit RandomGraph(FuzzedDataProvider &bytes);

  /// The function @main.
  std::string source() const;

  std::vector<Image> arguments;
  std::vector<Image> results;

private:
  int64_t pick(int64_t least, int64_t most) {
    return bytes.ConsumeIntegralInRange(least, most);
  }
  Image noise(const Index &shape);
  Image argument(const Index &shape);
  Image constant(const Index &shape, const Ints &declared);
  Image indices(const Ints &values);
  Image emit(std::string_view op, const std::vector<Image> &operands,
             std::string_view attributes, Image result);
  std::string nextName() { return fmt::format("%v{}", names++); }

  Image pad(const Image &x);
  Image padGradient(const Image &x);
  Image slice(const Image &x);
  Image transpose(const Image &x);
  Image concat(const Image &x);
  Image throughBlocks(const Image &x);
  Image unary(const Image &x);
  Image binary(const Image &x);
  Image reduce(const Image &x);
  Image convolve(const Image &x);
  Image pool(const Image &x);

  FuzzedDataProvider &bytes;
  bool isDynamic;
  /// What later ops may read.
  std::vector<Image> images;
  std::string body;
  int names = 0;
  uint32_t noiseState = 1;
};

} // namespace opforge::fuzzing

#endif // OPFORGE_TESTS_FUZZ_RANDOMGRAPH_H
