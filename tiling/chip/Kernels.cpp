#include "opforge/tiling/chip/Kernels.h"

namespace opforge::chip {

Room Room::operator|(const Room &other) const {
  Room both;
  for (int64_t Room::*buffer :
       {&Room::input, &Room::output, &Room::tables, &Room::scratch,
        &Room::picked, &Room::widened, &Room::sums})
    both.*buffer = std::max(this->*buffer, other.*buffer);
  return both;
}

/// Calls `visit(port, isRead)` for each port that is used.
static void forEachPort(const MapReduceKernel &kernel, const auto &visit) {
  for (const auto *ports : {&kernel.reads, &kernel.writes})
    for (const MapReduceKernel::Port &port : *ports)
      if (port.window > 0)
        visit(port, ports == &kernel.reads);
}

int64_t MapReduceKernel::scratchBytes() const {
  int64_t bytes = 0;
  for (const VectorStep &step : program.steps) {
    const auto *instruction = step.as<Instruction>();
    if (!instruction)
      continue;
    Form form = infoOf(*instruction).form;
    if (form == Form::OfRows)
      bytes = std::max(bytes, storageBytes(step.dtype, lanesAt(Level::Tile)));
    else if (form == Form::WithRows)
      bytes = std::max(bytes, lanesAt(Level::Rows) * kBlockBytes);
    else if (*instruction == Instruction::Select)
      bytes = std::max(bytes, kBlockBytes);
  }
  forEachPort(*this, [&](const Port &port, bool isRead) {
    if (port.route != Route::Direct)
      bytes =
          std::max(bytes, storageBytes(DType::I32, gatheredBy(port, isRead)));
  });
  return bytes;
}

int64_t MapReduceKernel::widenedBytes() const {
  int64_t bytes = 0;
  forEachPort(*this, [&](const Port &port, bool) {
    if (port.route != Route::Direct && widthOf(port.dtype) == 1)
      bytes = std::max(bytes, storageBytes(DType::F16, port.window));
  });
  return bytes;
}

int64_t MapReduceKernel::totalBytes() const {
  int64_t bytes = scratchBytes() + widenedBytes();
  for (const VectorProgram::Temporary &temporary : program.temporaries)
    bytes += bytesOf(temporary);
  forEachPort(*this, [&](const Port &port, bool isRead) {
    bytes += storageBytes(port.dtype, port.window) * (port.isShared ? 1 : 2);
    if (port.route != Route::Direct)
      bytes += storageBytes(DType::I32, gatheredBy(port, isRead));
  });
  return bytes;
}

int64_t CubeKernel::leftBytes(DType dtype) const {
  return left.storage == Storage::Image
             ? left.chunk * kBlockBytes
             : storageBytes(dtype, rows * left.chunk);
}

int64_t CubeKernel::rightBytes(DType dtype) const {
  return storageBytes(dtype, columns * right.chunk);
}

} // namespace opforge::chip
