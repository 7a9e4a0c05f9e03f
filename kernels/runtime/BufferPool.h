// The memory of an executor's tensors.

#ifndef OPFORGE_KERNELS_RUNTIME_BUFFERPOOL_H
#define OPFORGE_KERNELS_RUNTIME_BUFFERPOOL_H

#include "opforge/kernels/runtime/Buffer.h"
#include "opforge/tiling/graph/ArenaPacking.h"

namespace opforge {

/// Memory of its own, or a part of an arena.
class PooledBuffer {
public:
  std::byte *data() const { return memory->data() + offset; }
  int64_t size() const { return bytes; }

private:
  friend class BufferPool;

  std::shared_ptr<Buffer> memory;
  int64_t offset = 0;
  int64_t bytes = 0;
  bool isInArena = false;
  bool isLasting = false;
  /// Which of its call's requests it serves.
  size_t request = 0;
};

/// A view, or a value that a loop carries, shares its source's buffer.
using SharedBuffer = std::shared_ptr<PooledBuffer>;

/// Notes when a call takes and returns each buffer, and packs those lifetimes
/// into an arena. A later call that does the same, with no larger sizes, gets
/// parts of that arena and allocates nothing. Any other request is served by
/// itself.
class BufferPool {
public:
  using Allocator = std::function<Result<Buffer>(int64_t bytes)>;
  BufferPool() = default;
  explicit BufferPool(Allocator allocate) : allocate(std::move(allocate)) {}

  void startCall();
  void finishCall(bool hasSucceeded);

  /// A buffer of at least `bytes`.
  Result<SharedBuffer> acquire(int64_t bytes);
  /// One that may outlast the call, and so has no part in the arena.
  Result<SharedBuffer> acquireLasting(int64_t bytes);
  /// Gives up one share, which may be null. The last one returns the buffer.
  void release(SharedBuffer &buffer);

  /// Whether nothing else reads the buffer, which may be null.
  static bool isOnlyShare(const SharedBuffer &buffer);

  /// Whether it is lasting, and has no other share. It may be null.
  static bool canGiveAway(const SharedBuffer &buffer) {
    return buffer && buffer->isLasting && buffer.use_count() == 1;
  }

  /// 0 until a call has finished.
  int64_t arenaBytes() const { return packing.bytes; }

private:
  /// A part for each of `planned`.
  using Arena = std::vector<SharedBuffer>;

  Result<SharedBuffer> acquireAlone(int64_t bytes);
  bool addArena();

  Allocator allocate = Buffer::allocate;
  std::vector<Lifetime> planned;
  Packing packing;
  /// A second one serves a call whose arguments are the last one's results.
  std::vector<Arena> arenas;

  // The call under way.
  bool isInCall = false;
  int64_t clock = 0;
  std::vector<Lifetime> requests;
  /// Null once the call has left the plan.
  const Arena *arena = nullptr;
  bool wasServedWhole = true;

  std::vector<Lifetime> lastRequests;
  /// If so, the last call's results have a place in the arena from now on.
  bool wasJustPlanned = false;
  /// Outside the arenas, by ascending size.
  std::vector<SharedBuffer> idle;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_RUNTIME_BUFFERPOOL_H
