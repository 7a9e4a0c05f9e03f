// pto-isa's CPU simulator, whose global memory is the host's.

#include "Kernels.h"

#include <cstdlib>
#include <cstring>

static const char *copy(void *, void *to, const void *from, int64_t bytes) {
  std::memcpy(to, from, bytes);
  return nullptr;
}

const OpforgeDevice *package_device() {
  static const OpforgeDevice kDevice{
      .open = [](void *, void **) -> const char * { return nullptr; },
      .close = [](void *) {},
      .allocate =
          [](void *, int64_t bytes, void **memory) {
            constexpr int64_t kAlignment = 64;
            return posix_memalign(memory, kAlignment, bytes) ? "out of memory"
                                                             : nullptr;
          },
      .release = [](void *, void *memory) { std::free(memory); },
      .upload = copy,
      .download = copy,
      .launch =
          [](void *stream, const OpforgeKernelCall *call) {
            return PACKAGE::runKernel(*call, stream);
          }};
  return &kDevice;
}
