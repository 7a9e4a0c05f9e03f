#include "opforge/kernels/elementwise/ScratchLayout.h"

#include "opforge/kernels/move/Rows.h"

namespace opforge::map_reduce {

void layOutScratch(std::span<const ScratchBuffer> buffers,
                   BlockProgram &program) {
  struct Room {
    int64_t offset;
    int64_t bytes;
    size_t lastUse;
  };
  std::vector<Room> rooms;
  int64_t end = alignUp(program.slots.size() * sizeof(std::byte *), kLineBytes);
  for (const ScratchBuffer &buffer : buffers) {
    int64_t bytes = alignUp(buffer.bytes.in(program.blockSize), kLineBytes);
    auto room = std::ranges::find_if(rooms, [&](const Room &other) {
      return !buffer.isInvariant && other.lastUse < buffer.firstUse &&
             other.bytes >= bytes;
    });
    if (room == rooms.end()) {
      room = rooms.insert(room, {end, bytes});
      end += bytes;
    }
    room->lastUse =
        buffer.isInvariant ? program.instructions.size() : buffer.lastUse;
    program.slots[buffer.slot].offset = room->offset;
  }
  program.scratchBytes = end;
}

} // namespace opforge::map_reduce
