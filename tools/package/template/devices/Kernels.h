// What a package's device, kernels and graph know of each other.

#ifndef OPFORGE_PACKAGE_KERNELS_H
#define OPFORGE_PACKAGE_KERNELS_H

#include <opforge/kernels/DeviceApi.h>

/// One file in this folder defines it.
extern "C" const OpforgeDevice *package_device(void);

namespace PACKAGE {

/// Each gives false if the kernel is of the other kind.
bool runVectorKernel(const OpforgeKernelCall &call, void *stream);
bool runCubeKernel(const OpforgeKernelCall &call, void *stream);

inline const char *runKernel(const OpforgeKernelCall &call, void *stream) {
  bool isKnown = runVectorKernel(call, stream) || runCubeKernel(call, stream);
  return isKnown ? nullptr : "it has no such kernel";
}

/// An address, as whichever pointer a kernel takes.
struct Address {
  void *memory;

  template <typename T>
  operator T *() const {
    return static_cast<T *>(memory);
  }
};

} // namespace PACKAGE

#define ARGUMENT(index) (Address{call.arguments[index]})

#ifdef __CPU_SIM
// The cores take turns.
#define LAUNCH(name, ...)                                                      \
  for (int64_t core = 0; core < call.cores; ++core) {                          \
    pto::cpu_sim::ScopedExecutionContext place(core, 0);                       \
    kernel_##name(__VA_ARGS__);                                                \
  }
#define LAUNCH_OPEN LAUNCH
#else
#define LAUNCH(name, ...) launch_##name(__VA_ARGS__, stream)
#define LAUNCH_OPEN(name, ...) launch_##name(__VA_ARGS__, call.cores, stream)
#endif

#endif // OPFORGE_PACKAGE_KERNELS_H
