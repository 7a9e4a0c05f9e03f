// Fourier transforms of any length in O(n log n), in f64.

#include "opforge/tiling/ops/math/Fourier.h"

#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/simd/Unaligned.h"

#include <bit>
#include <complex>
#include <numbers>

namespace opforge {
namespace {

using Phasor = std::complex<double>;

/// Without the standard product's slow care for infinities.
Phasor rotated(Phasor a, Phasor b) {
  return {a.real() * b.real() - a.imag() * b.imag(),
          a.real() * b.imag() + a.imag() * b.real()};
}

/// e^(-i pi numerator / denominator)
Phasor halfTurns(size_t numerator, size_t denominator) {
  return std::polar(1.0, -std::numbers::pi * static_cast<double>(numerator) /
                             static_cast<double>(denominator));
}

/// The forward transform of one length. One that is no power of two becomes a
/// convolution with a chirp, by jk = (j^2 + k^2 - (k - j)^2) / 2 (Bluestein).
class FastFourier {
public:
  explicit FastFourier(size_t length)
      : size(std::has_single_bit(length) ? length
                                         : std::bit_ceil(2 * length - 1)) {
    for (size_t at = 0; at < size / 2; ++at)
      roots.push_back(halfTurns(2 * at, size));
    if (size == length)
      return;
    filter.resize(size);
    // The square is kept modulo a whole turn, so that the angle stays exact.
    for (size_t at = 0, square = 0; at < length; ++at) {
      chirp.push_back(halfTurns(square, length));
      filter[at] = filter[(size - at) % size] =
          std::conj(chirp.back()) / static_cast<double>(size);
      square = (square + 2 * at + 1) % (2 * length);
    }
    butterflies(filter);
  }

  size_t workSize() const { return size; }

  /// `work` holds a line and then zeros. Its start gets the spectrum.
  void transform(std::span<Phasor> work) const {
    for (size_t at = 0; at < chirp.size(); ++at)
      work[at] = rotated(work[at], chirp[at]);
    butterflies(work);
    if (chirp.empty())
      return;
    for (size_t at = 0; at < size; ++at)
      work[at] = std::conj(rotated(work[at], filter[at]));
    butterflies(work);
    for (size_t at = 0; at < chirp.size(); ++at)
      work[at] = rotated(std::conj(work[at]), chirp[at]);
  }

private:
  /// The transform of `size` numbers, in place.
  void butterflies(std::span<Phasor> work) const {
    for (size_t at = 1, mirrored = 0; at < size; ++at) {
      // Adds 1 to the number whose bits are those of `at` in reverse.
      mirrored ^= size - (size >> (std::countr_zero(at) + 1));
      if (at < mirrored)
        std::swap(work[at], work[mirrored]);
    }
    for (size_t half = 1; half < size; half *= 2) {
      size_t step = size / (2 * half);
      for (size_t start = 0; start < size; start += 2 * half) {
        for (size_t at = 0; at < half; ++at) {
          Phasor odd = rotated(work[start + half + at], roots[at * step]);
          work[start + half + at] = work[start + at] - odd;
          work[start + at] += odd;
        }
      }
    }
  }

  size_t size;
  std::vector<Phasor> roots;
  std::vector<Phasor> chirp;
  std::vector<Phasor> filter;
};

/// The inverse is the forward transform between two conjugations.
template <typename Real>
class FourierKernel : public Kernel {
public:
  explicit FourierKernel(const Plan &plan)
      : Kernel(plan), loops(plan.loops.get<FourierLoops>()),
        fourier(plan.numTiles() == 0 ? 1 : loops.length) {}

  Status run(const KernelArgs &args) const override {
    forEachTile(args, [&](size_t, const Box &box) {
      std::vector<Phasor> work(fourier.workSize());
      for (int64_t line = box[0].begin; line < box[0].end; ++line) {
        read(args.inputs[0], line, work);
        fourier.transform(work);
        write(args.outputs[0], line, work);
      }
    });
    return {};
  }

private:
  /// The place of number `at` of a line, among lines of `size` numbers.
  int64_t placeOf(int64_t line, int64_t size, int64_t at) const {
    int64_t inner = loops.lines.inner;
    return (line / inner * size + at) * inner + line % inner;
  }

  void read(const std::byte *x, int64_t line, std::span<Phasor> work) const {
    std::ranges::fill(work, Phasor());
    int64_t wanted = loops.givesReals ? loops.length / 2 + 1 : loops.length;
    for (int64_t at = 0; at < std::min(wanted, loops.lines.size); ++at) {
      int64_t place = placeOf(line, loops.lines.size, at) * loops.inputParts;
      Phasor number(loadAt<Real>(x, place),
                    loops.inputParts == 2 ? loadAt<Real>(x, place + 1) : 0);
      if (loops.givesReals && at > 0)
        work[loops.length - at] = number;
      work[at] = loops.isInverse ? std::conj(number) : number;
    }
  }

  void write(std::byte *y, int64_t line, std::span<const Phasor> work) const {
    for (int64_t at = 0; at < loops.kept; ++at) {
      Phasor number = loops.isInverse ? std::conj(work[at]) /
                                            static_cast<double>(loops.length)
                                      : work[at];
      int64_t place = placeOf(line, loops.kept, at);
      if (loops.givesReals) {
        storeAt<Real>(y, place, static_cast<Real>(number.real()));
      } else {
        storeAt<Real>(y, 2 * place, static_cast<Real>(number.real()));
        storeAt<Real>(y, 2 * place + 1, static_cast<Real>(number.imag()));
      }
    }
  }

  const FourierLoops &loops;
  FastFourier fourier;
};

} // namespace

std::unique_ptr<Kernel> makeFourierKernel(const Plan &plan) {
  if (plan.loops.get<FourierLoops>().dtype == DType::F64)
    return std::make_unique<FourierKernel<double>>(plan);
  return std::make_unique<FourierKernel<float>>(plan);
}

} // namespace opforge
