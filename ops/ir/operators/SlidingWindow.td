// What convolutions and pools share.

#ifndef OPFORGE_OPS_IR_OPERATORS_SLIDINGWINDOW_TD
#define OPFORGE_OPS_IR_OPERATORS_SLIDINGWINDOW_TD

include "opforge/ops/Dialect.td"

defvar Npu_WindowAttrs = (ins
  OptionalAttr<DenseI64ArrayAttr>:$strides,
  OptionalAttr<DenseI64ArrayAttr>:$pads,
  OptionalAttr<DenseI64ArrayAttr>:$dilations,
  DefaultValuedStrAttr<StrAttr, "NOTSET">:$auto_pad);

defvar Npu_WindowClauses =
    "(`strides` $strides^)? (`pads` $pads^)? (`dilations` $dilations^)? (`auto_pad` $auto_pad^)?";

#endif // OPFORGE_OPS_IR_OPERATORS_SLIDINGWINDOW_TD
