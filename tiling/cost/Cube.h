// What a cube core can do, and how long a model says that it takes.

#ifndef OPFORGE_TILING_COST_CUBE_H
#define OPFORGE_TILING_COST_CUBE_H

#include "opforge/tiling/cost/Instructions.h"

namespace opforge::chip {

/// A fractal is this many rows of 32 bytes, or of as many sums.
constexpr int64_t kFractalRows = 16;
constexpr int64_t kBiasTableBytes = 1024;
/// The most that each of m, k and n may be in one TMATMUL.
constexpr int64_t kMostMultiplied = 4095;
/// What a 16-bit field holds: the pitch of a load that makes fractals, the gap
/// between bursts in blocks, or a position in an unfolded image.
constexpr int64_t kMostInField = 65535;
/// TIMG2COL's limits: on the image in L1, on a stride, and on the taps, the
/// dilation and each padding.
constexpr int64_t kMostImageSide = 32767;
constexpr int64_t kMostUnfoldStride = 63;
constexpr int64_t kMostUnfoldAmount = 255;
/// With fewer whole fractals of sums than this, a TMATMUL can overtake the
/// last.
constexpr int64_t kLeastOrderedFractals = 10;

constexpr DTypeSet kCubeTypes{DType::I8, DType::F16, DType::BF16, DType::F32};

inline DType sumTypeOf(DType dtype) {
  return dtype == DType::I8 ? DType::I32 : DType::F32;
}
/// The elements of a fractal's row: C0.
inline int64_t fractalLanesOf(DType dtype) {
  return kBlockBytes / widthOf(dtype);
}
/// The side of the least square that the cube can transpose.
inline int64_t squareOf(DType dtype) {
  return std::max(kFractalRows, fractalLanesOf(dtype));
}

/// For one TMATMUL of m x k by k x n.
double productCycles(DType dtype, int64_t m, int64_t k, int64_t n);
/// For a transfer of contiguous bytes, which no short burst slows.
double flatCycles(const Speeds::Path &path, int64_t bytes,
                  const Speeds &speeds);
/// The time in which all cubes could do this many multiplications, and read and
/// write this much.
double cubeFloorSeconds(DType dtype, double products, int64_t bytesRead,
                        int64_t bytesWritten, const Target &target);

} // namespace opforge::chip

#endif // OPFORGE_TILING_COST_CUBE_H
