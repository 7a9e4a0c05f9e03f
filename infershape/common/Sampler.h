// Reads images between their pixels, in a decomposition.

#ifndef OPFORGE_INFERSHAPE_COMMON_SAMPLER_H
#define OPFORGE_INFERSHAPE_COMMON_SAMPLER_H

#include "opforge/infershape/Composer.h"

namespace opforge {

struct Sampler {
  enum class Filter : uint8_t { Nearest, Linear, Cubic };
  /// What lies outside an image. A mirror stands on the centre of the outermost
  /// pixel, or on its edge.
  enum class Outside : uint8_t { Zeros, Border, CentreMirror, EdgeMirror };

  Filter filter = Filter::Linear;
  Outside outside = Outside::Zeros;

  /// `images` is [batch, channels, pixels], with these `sizes` flattened. For
  /// each of them, `positions` has a [batch, points] of floats, in which pixel
  /// centres are whole numbers. Gives [batch, channels, points]. Unless the
  /// filter is `Nearest`, images and positions have one type.
  TensorRef sample(Composer &op, TensorRef images, std::span<const Dim> sizes,
                   std::span<const TensorRef> positions) const;
};

/// `x` in this shape, where 0 means an empty axis.
inline TensorRef reshapeTo(Composer &op, TensorRef x, std::vector<Dim> dims) {
  return op.apply("Reshape", {x, op.list(std::move(dims))},
                  {{"allowzero", true}});
}

/// The product of the dims from `first` on.
inline Dim countFrom(const Shape &shape, size_t first) {
  Dim count = 1;
  for (size_t axis = first; axis < shape.rank(); ++axis)
    count = count * shape[axis];
  return count;
}

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_COMMON_SAMPLER_H
