// The ops that tiling and lowering make.

include "opforge/ops/ir/Launch.td"
include "opforge/ops/ir/LaunchTable.td"
