#include "opforge/kernels/runtime/BufferPool.h"

#include <algorithm>

namespace opforge {

/// A long loop is not worth planning.
constexpr size_t kMostRequests = 1 << 18;
constexpr size_t kMostArenas = 2;

static bool haveSameTimes(std::span<const Lifetime> a,
                          std::span<const Lifetime> b) {
  return std::ranges::equal(a, b, [](const Lifetime &x, const Lifetime &y) {
    return x.begin == y.begin && x.end == y.end;
  });
}

bool BufferPool::addArena() {
  Result<Buffer> buffer = allocate(packing.bytes);
  if (!buffer.ok())
    return false;
  PooledBuffer part;
  part.memory = std::make_shared<Buffer>(*std::move(buffer));
  part.isInArena = true;
  Arena &parts = arenas.emplace_back();
  for (; part.request < planned.size(); ++part.request) {
    part.offset = packing.offsets[part.request];
    part.bytes = planned[part.request].bytes;
    parts.push_back(std::make_shared<PooledBuffer>(part));
  }
  return true;
}

void BufferPool::startCall() {
  isInCall = wasServedWhole = true;
  wasJustPlanned = false;
  clock = 0;
  requests.clear();
  auto unused = std::ranges::find_if(arenas, [](const Arena &parts) {
    return std::ranges::all_of(
        parts, [](const SharedBuffer &part) { return part.use_count() == 1; });
  });
  if (unused != arenas.end())
    arena = &*unused;
  else if (!arenas.empty() && arenas.size() < kMostArenas && addArena())
    arena = &arenas.back();
}

void BufferPool::finishCall(bool hasSucceeded) {
  isInCall = false;
  arena = nullptr;
  if (!hasSucceeded || wasServedWhole || requests.size() == kMostRequests)
    return;
  // Where branches and loops differ from call to call, the plan stays.
  if (haveSameTimes(requests, planned)) {
    bool grows = false;
    for (size_t index = 0; index < planned.size(); ++index) {
      grows = grows || requests[index].bytes > planned[index].bytes;
      planned[index].bytes =
          std::max(planned[index].bytes, requests[index].bytes);
    }
    if (!grows)
      return;
  } else if (planned.empty() || haveSameTimes(requests, lastRequests)) {
    planned = requests;
  } else {
    lastRequests = requests;
    return;
  }
  packing = packBuffers(planned);
  wasJustPlanned = true;
  idle.clear();
  arenas.clear();
  addArena();
}

Result<SharedBuffer> BufferPool::acquireAlone(int64_t bytes) {
  auto smallest =
      std::ranges::lower_bound(idle, bytes, {}, &PooledBuffer::size);
  // A first call may be the only one, so it keeps close to what is alive.
  if (smallest != idle.end() &&
      (!planned.empty() || (*smallest)->size() <= bytes + bytes / 8)) {
    SharedBuffer buffer = std::move(*smallest);
    idle.erase(smallest);
    return buffer;
  }
  // Giving back the others first keeps growing shapes from piling up memory.
  idle.clear();
  OPFORGE_ASSIGN(SharedBuffer buffer, acquireLasting(bytes));
  buffer->isLasting = false;
  return buffer;
}

Result<SharedBuffer> BufferPool::acquireLasting(int64_t bytes) {
  OPFORGE_ASSIGN(Buffer memory, allocate(bytes));
  auto buffer = std::make_shared<PooledBuffer>();
  buffer->memory = std::make_shared<Buffer>(std::move(memory));
  buffer->bytes = bytes;
  buffer->isLasting = true;
  return buffer;
}

Result<SharedBuffer> BufferPool::acquire(int64_t bytes) {
  size_t request = requests.size();
  if (request >= planned.size() || planned[request].begin != clock)
    arena = nullptr;
  if (request < kMostRequests)
    requests.push_back({bytes, clock++});
  if (arena && bytes <= planned[request].bytes)
    return (*arena)[request];

  wasServedWhole = false;
  OPFORGE_ASSIGN(SharedBuffer buffer, acquireAlone(bytes));
  buffer->request = request;
  return buffer;
}

bool BufferPool::isOnlyShare(const SharedBuffer &buffer) {
  // An arena holds a share of its own.
  return buffer && !buffer->isLasting &&
         buffer.use_count() == (buffer->isInArena ? 2 : 1);
}

void BufferPool::release(SharedBuffer &buffer) {
  if (!isOnlyShare(buffer))
    return buffer.reset();
  if (size_t request = buffer->request; isInCall && request < requests.size()) {
    if (request >= planned.size() || planned[request].end != clock)
      arena = nullptr;
    requests[request].end = clock++;
  }
  if (!buffer->isInArena && !wasJustPlanned)
    idle.insert(
        std::ranges::upper_bound(idle, buffer->size(), {}, &PooledBuffer::size),
        buffer);
  buffer.reset();
}

} // namespace opforge
