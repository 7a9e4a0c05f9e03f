#include "opforge/kernels/device/Device.h"

#include <algorithm>

namespace opforge {

static Status checkDevice(std::string_view action, const char *problem) {
  return problem ? makeError("the device cannot {}: {}", action, problem)
                 : Status();
}

Result<std::unique_ptr<Device>> Device::open(const OpforgeDevice &functions) {
  void *stream = nullptr;
  OPFORGE_TRY(checkDevice("start", functions.open(functions.data, &stream)));
  return std::unique_ptr<Device>(new Device(functions, stream));
}

Result<Buffer> Device::allocate(int64_t bytes) {
  void *memory = nullptr;
  if (const char *problem =
          functions.allocate(stream, std::max<int64_t>(bytes, 1), &memory))
    return makeError("the device cannot allocate {} bytes: {}", bytes, problem);
  return Buffer::adopt(
      static_cast<std::byte *>(memory), bytes,
      [this](std::byte *own) { functions.release(stream, own); });
}

Status Device::upload(std::byte *to, const std::byte *from, int64_t bytes) {
  return bytes == 0 ? Status()
                    : checkDevice("take a tensor",
                                  functions.upload(stream, to, from, bytes));
}

Status Device::download(std::byte *to, const std::byte *from, int64_t bytes) {
  return bytes == 0 ? Status()
                    : checkDevice("give a tensor",
                                  functions.download(stream, to, from, bytes));
}

Status Device::launch(const OpforgeKernelCall &call) {
  return checkDevice("run a kernel", functions.launch(stream, &call));
}

} // namespace opforge
