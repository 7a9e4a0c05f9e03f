// Whole buffers to and from f32, for kernels that compute in nothing else.

#ifndef OPFORGE_KERNELS_ELEMENTWISE_F32CONVERSION_H
#define OPFORGE_KERNELS_ELEMENTWISE_F32CONVERSION_H

#include "opforge/kernels/Parallel.h"
#include "opforge/kernels/elementwise/StripLoop.h"

namespace opforge {

class F32Conversion {
public:
  static F32Conversion toF32(DType dtype) {
    return F32Conversion(isHalf(dtype) ? findWideningLoop(dtype)
                                       : findCastLoop(dtype, DType::F32));
  }
  static F32Conversion fromF32(DType dtype) {
    return F32Conversion(isHalf(dtype) ? findNarrowingLoop(dtype)
                                       : findCastLoop(DType::F32, dtype));
  }

  void run(std::byte *out, const std::byte *in, int64_t count,
           int threads = 1) const {
    parallelFor(count, threads, [&](int64_t begin, int64_t end) {
      if (begin < end)
        loop.run({out + begin * loop.outputWidth,
                  {{{in + begin * loop.inputWidths[0]}}},
                  end - begin});
    });
  }

private:
  explicit F32Conversion(StripLoop loop) : loop(loop) {}

  StripLoop loop;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_ELEMENTWISE_F32CONVERSION_H
