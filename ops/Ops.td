// The operators of the npu dialect.

include "opforge/ops/Constant.td"
include "opforge/ops/Custom.td"
include "opforge/ops/Elementwise.td"
include "opforge/ops/Layout.td"
include "opforge/ops/Pad.td"
include "opforge/ops/Reduce.td"
include "opforge/ops/ShapeOps.td"
include "opforge/ops/TExpandS.td"
include "opforge/ops/TransData.td"
