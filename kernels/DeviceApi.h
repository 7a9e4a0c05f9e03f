// What an executor asks of a chip: memory, copies and launches. A package
// implements it for CANN's runtime and for simulators.

#ifndef OPFORGE_KERNELS_DEVICEAPI_H
#define OPFORGE_KERNELS_DEVICEAPI_H

// NOLINTBEGIN(modernize-*): this is C.
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct OpforgeKernelCall {
  /// Its number among the graph's kernels, and that of the launch it serves.
  int64_t kernel;
  int64_t launch;
  int64_t cores;
  /// Addresses on the device, and the bytes at each.
  int64_t argument_count;
  void *const *arguments;
  const int64_t *bytes;
} OpforgeKernelCall;

/// A function returns null, or else a message that lasts until the next call.
/// What is asked of one stream takes effect in order. `launch` may return
/// before its kernel ends, and the others may not.
typedef struct OpforgeDevice {
  /// Each executor opens a stream, which one thread uses at a time.
  const char *(*open)(void *data, void **stream);
  void (*close)(void *stream);
  /// At least 1 byte, at a multiple of 32.
  const char *(*allocate)(void *stream, int64_t bytes, void **memory);
  void (*release)(void *stream, void *memory);
  const char *(*upload)(void *stream, void *to, const void *from,
                        int64_t bytes);
  const char *(*download)(void *stream, void *to, const void *from,
                          int64_t bytes);
  const char *(*launch)(void *stream, const OpforgeKernelCall *call);
  void *data;
} OpforgeDevice;

/// opforge's own simulator, which is in libOpforgeCompiler. `texts` has two,
/// which must outlive the device: the kernels' tile programs, and the target's
/// file.
OpforgeDevice opforge_simulated_device(const char *const *texts);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)

#endif // OPFORGE_KERNELS_DEVICEAPI_H
