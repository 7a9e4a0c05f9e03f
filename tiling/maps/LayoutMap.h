// The conversion between any two layouts, as a strided map.

#ifndef OPFORGE_TILING_MAPS_LAYOUTMAP_H
#define OPFORGE_TILING_MAPS_LAYOUTMAP_H

#include "opforge/registry/DType.h"
#include "opforge/registry/Layout.h"
#include "opforge/tiling/StridedMap.h"

namespace opforge {

/// For a static `origin`, and layouts with one origin format. Padding is
/// written as zero, and never read.
Result<StridedMap> makeLayoutMap(DType dtype, const Shape &origin,
                                 const Layout &from, const Layout &to);

} // namespace opforge

#endif // OPFORGE_TILING_MAPS_LAYOUTMAP_H
