// What convolutions and pools share.

#ifndef OPFORGE_OPS_IR_OPERATORS_SLIDINGWINDOW_TD
#define OPFORGE_OPS_IR_OPERATORS_SLIDINGWINDOW_TD

include "opforge/ops/ir/operators/Operator.td"

defvar Npu_WindowClauses =
    "(`strides` $strides^)? (`pads` $pads^)? (`dilations` $dilations^)? (`auto_pad` $auto_pad^)?";

#endif // OPFORGE_OPS_IR_OPERATORS_SLIDINGWINDOW_TD
