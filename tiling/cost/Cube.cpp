#include "opforge/tiling/cost/Cube.h"

namespace opforge::chip {

static double cyclesPerFractal(DType dtype) {
  return dtype == DType::F32 ? 2 : 1;
}

double productCycles(DType dtype, int64_t m, int64_t k, int64_t n) {
  constexpr double kStartCycles = 6;
  int64_t fractals = divideCeil(m, kFractalRows) *
                     divideCeil(k, fractalLanesOf(dtype)) *
                     divideCeil(n, kFractalRows);
  return kStartCycles + cyclesPerFractal(dtype) * static_cast<double>(fractals);
}

double flatCycles(const Speeds::Path &path, int64_t bytes,
                  const Speeds &speeds) {
  return cyclesOf(path, 1, bytes, speeds);
}

double cubeFloorSeconds(DType dtype, double products, int64_t bytesRead,
                        int64_t bytesWritten, const Target &target) {
  const Speeds &speeds = target.speeds;
  double fractals = products / static_cast<double>(kFractalRows * kFractalRows *
                                                   fractalLanesOf(dtype));
  double cycles = std::max({fractals * cyclesPerFractal(dtype),
                            flatCycles(speeds.gmToL1, bytesRead, speeds),
                            flatCycles(speeds.l0cToGm, bytesWritten, speeds)});
  return cycles / (speeds.gigahertz * 1e9) /
         static_cast<double>(target.cube.cores);
}

} // namespace opforge::chip
