// Every op of the npu dialect.

include "opforge/ops/Constant.td"
include "opforge/ops/Elementwise.td"
include "opforge/ops/Launch.td"
include "opforge/ops/LaunchTable.td"
include "opforge/ops/Pad.td"
include "opforge/ops/Reduce.td"
include "opforge/ops/ShapeOps.td"
include "opforge/ops/TExpandS.td"
include "opforge/ops/TransData.td"
