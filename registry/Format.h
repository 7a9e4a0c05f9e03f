// Tensor formats: their names, and the axes that each stores.

#ifndef OPFORGE_REGISTRY_FORMAT_H
#define OPFORGE_REGISTRY_FORMAT_H

#include "opforge/registry/Formatting.h"
#include "opforge/registry/Result.h"

#include <span>
#include <vector>

namespace opforge {

enum class Format : uint8_t {
#define OPFORGE_FORMAT(NAME, ...) NAME,
#include "opforge/registry/Formats.def"
};

std::vector<Format> allFormats();
std::string_view toString(Format format);

struct NamedFormat {
  Format format;
  /// Set by a name such as FRACTAL_NZ_C0_16.
  std::optional<int64_t> c0;
};

/// Takes any letter case, the short forms (FZ, NZ, 5HD, 6HD), and CANN's
/// FORMAT_ prefix.
Result<NamedFormat> parseFormat(std::string_view name);
/// As `parseFormat`, refusing blocked formats.
Result<Format> parsePlainFormat(std::string_view name);
inline bool isSupportedFormat(std::string_view name) {
  return parseFormat(name).ok();
}

/// One factor of a storage dim, as Formats.def spells it.
struct Factor {
  enum class Part : uint8_t { Whole, Block, Lane, Diagonal, Slab, Leading };

  std::string_view name;
  Part part;
  /// Whether it is folded into the same dim as the factor before.
  bool joinsDim;

  char axis() const { return name.front(); }
};

std::span<const Factor> factorsOf(Format format);

/// `axis` is a factor such as "C1", or an axis that is stored in any way, such
/// as "C".
bool hasAxis(Format format, std::string_view axis);
bool isBlocked(Format format);
inline bool takesGroups(Format format) { return hasAxis(format, "G"); }
/// Whether the format finds its axes by position, and needs no names for them.
bool isPositional(Format format);

/// One letter for each axis of a plain tensor: "CH" for rank-2 NCHW. Refuses
/// ND, and a rank above the format's.
Result<std::string> axisNames(Format plain, size_t rank);

} // namespace opforge

template <>
struct fmt::formatter<opforge::Format>
    : opforge::ToStringFormatter<opforge::Format> {};

#endif // OPFORGE_REGISTRY_FORMAT_H
