// One stream of a device.

#ifndef OPFORGE_KERNELS_DEVICE_DEVICE_H
#define OPFORGE_KERNELS_DEVICE_DEVICE_H

#include "opforge/kernels/DeviceApi.h"
#include "opforge/kernels/runtime/Buffer.h"

namespace opforge {

/// It must outlive the buffers that it gives.
class Device {
public:
  static Result<std::unique_ptr<Device>> open(const OpforgeDevice &functions);
  Device(const Device &) = delete;
  Device &operator=(const Device &) = delete;
  ~Device() { functions.close(stream); }

  /// The host must not read or write what this gives.
  Result<Buffer> allocate(int64_t bytes);
  Status upload(std::byte *to, const std::byte *from, int64_t bytes);
  Status download(std::byte *to, const std::byte *from, int64_t bytes);
  Status launch(const OpforgeKernelCall &call);

private:
  Device(const OpforgeDevice &functions, void *stream)
      : functions(functions), stream(stream) {}

  OpforgeDevice functions;
  void *stream;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_DEVICE_DEVICE_H
