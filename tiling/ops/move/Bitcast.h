// The loop nest of Bitcast.

#ifndef OPFORGE_TILING_OPS_MOVE_BITCAST_H
#define OPFORGE_TILING_OPS_MOVE_BITCAST_H

#include "opforge/registry/Attributes.h"

namespace opforge {

/// The grid is the bytes. It is no view or strided map, since whatever reads
/// through those takes the element type to stay.
struct BitcastLoops {
  static constexpr std::string_view kEngine = "copy";

  static std::vector<std::string> describeAxes(size_t /*grid*/) {
    return {"copy bytes"};
  }
};

} // namespace opforge

#endif // OPFORGE_TILING_OPS_MOVE_BITCAST_H
