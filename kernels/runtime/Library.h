// What a compiled library stores. Every later release must read it, so a field
// or a key may be added under a new version, and none may change.

#ifndef OPFORGE_KERNELS_RUNTIME_LIBRARY_H
#define OPFORGE_KERNELS_RUNTIME_LIBRARY_H

#include "opforge/kernels/DeviceApi.h"
#include "opforge/kernels/device/ChipProgram.h"
#include "opforge/kernels/runtime/Program.h"
#include "opforge/tiling/Target.h"

#include <functional>

/// Each field is 8 bytes.
struct OpforgeLibrary {
  /// "OPFORGE\0", as a little-endian number.
  static constexpr uint64_t kMagic = 0x0045'4752'4F46'504F;

  uint64_t magic;
  /// JSON, whose "version" also covers the fields below.
  const char *description;
  uint64_t descriptionBytes;
  const std::byte *constants;
  uint64_t constantsBytes;
  OpforgeEntry entry;
  const OpforgeOutlined *outlined;
  uint64_t outlinedCount;
  /// It is there only if the description has "chip", as a package's has.
  const OpforgeDevice *(*device)();
};

namespace opforge {

constexpr int64_t kLibraryVersion = 2;

struct StoredProgram {
  Program program;
  /// Absent for the machine that runs it.
  std::optional<Target> target;
  std::vector<std::string> argumentNames;
  std::vector<std::string> resultNames;
  /// These two are set in a package.
  std::optional<ChipProgram> chip;
  const OpforgeDevice *device = nullptr;
};

/// `place` gives a constant's offset in the library's constants.
std::string
writeDescription(const StoredProgram &stored,
                 const std::function<uint64_t(const Program::Slot &)> &place);

/// The program points into the library. Refuses a newer or a damaged one.
Result<StoredProgram> readLibrary(const OpforgeLibrary &library);

} // namespace opforge

#endif // OPFORGE_KERNELS_RUNTIME_LIBRARY_H
