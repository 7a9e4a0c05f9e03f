// The inner loops of element programs: one for each primitive and type that is
// computed in. They know nothing of shapes.

#ifndef OPFORGE_KERNELS_ELEMENTWISE_STRIPLOOP_H
#define OPFORGE_KERNELS_ELEMENTWISE_STRIPLOOP_H

#include "opforge/kernels/simd/Upcoming.h"
#include "opforge/registry/element/Program.h"

#include <array>
#include <cstddef>

namespace opforge {

constexpr size_t kMaxStripInputs = 4;
/// No loop takes more elements at a time, nor more bytes of one input.
constexpr int64_t kMaxStepBytes = 64;

/// Rows of elements. The output has no gaps. It may be an input, but overlaps
/// none otherwise.
struct Strip {
  struct Input {
    const std::byte *data = nullptr;
    /// In bytes.
    int64_t rowStride = 0;
    /// 1, or 0 where a row is one element, of which `data` holds
    /// `StripLoop::lanes` copies.
    int64_t step = 1;
  };

  std::byte *out;
  std::array<Input, kMaxStripInputs> inputs;
  int64_t length;
  int64_t rows = 1;
  Upcoming upcoming;
};

struct StripLoop {
  /// Needs rows of at least `lanes` elements.
  bool (*function)(const Strip &) = nullptr;
  int64_t lanes = 1;
  /// Bytes in an element, or 0 for an input that the loop does not have.
  int64_t outputWidth = 0;
  std::array<int64_t, kMaxStripInputs> inputWidths{};

  explicit operator bool() const { return function != nullptr; }

  /// Takes rows of any length. False if an integer was divided by zero.
  bool run(const Strip &strip) const {
    return strip.length >= lanes ? function(strip) : runPadded(strip);
  }

private:
  bool runPadded(const Strip &strip) const;
};

// Each of these is for the best instruction set that this CPU has, and is null
// for a type that has no such loop.

/// `dtype` is that of the last operand.
StripLoop findStripLoop(Primitive primitive, DType dtype);
/// `dtype` is that of the first operand.
StripLoop findStripLoop(Routine routine, DType dtype);

/// Several steps in one loop, which rounds after each as they do.
enum class Compound : uint8_t {
  /// `x * a * b`. The factors have the type that `x` is computed in.
  DoubleProduct,
  /// `a * b + c`.
  ProductSum,
  /// `x * sigmoid(x)`, and that times a factor.
  Silu,
  SiluProduct,
  /// `cast(round(x / scale) + zero)`, from f32.
  Quantize,
  /// `(cast(x) - zero) * scale`, in f32.
  Dequantize
};
/// `dtype` is that of the integers where there are any, and else the result's.
StripLoop findStripLoop(Compound compound, DType dtype);

/// Between f32 and a float that is narrower.
StripLoop findWideningLoop(DType from);
StripLoop findNarrowingLoop(DType to);
/// Between i1, the integers, f32, f64 and complex<f32>.
StripLoop findCastLoop(DType from, DType to);
/// From one of those to f32, rounding to odd, which a second rounding to a
/// smaller type cannot tell from the exact value.
StripLoop findOddRoundingLoop(DType from);

} // namespace opforge

#endif // OPFORGE_KERNELS_ELEMENTWISE_STRIPLOOP_H
