// The ops that tiling and lowering make.

include "opforge/ops/Launch.td"
include "opforge/ops/LaunchTable.td"
