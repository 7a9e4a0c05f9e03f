// The constant table that lowered code indexes. This IR is for inspection, and
// is not a stored format.

#ifndef OPFORGE_OPS_IR_LAUNCHTABLE_TD
#define OPFORGE_OPS_IR_LAUNCHTABLE_TD

include "opforge/ops/ir/Launch.td"

def Npu_LaunchTableOp : Npu_Op<"launch_table",
    [IsolatedFromAbove, NoTerminator, SingleBlock]> {
  let summary = "The slots and launches of a lowered function";
  let description = [{
    Each kind of entry is numbered in order, from 0. A `conditional` one is
    inside a branch or a loop.
  }];
  let arguments = (ins
    FlatSymbolRefAttr:$function,
    DenseI64ArrayAttr:$argument_slots,
    DenseI64ArrayAttr:$result_slots);
  let regions = (region SizedRegion<1>:$entries);
  let assemblyFormat = [{
    `for` $function `arguments` $argument_slots `results` $result_slots
    $entries attr-dict
  }];
}

class Npu_TableEntry<string mnemonic>
    : Npu_Op<"table." # mnemonic, [HasParent<"LaunchTableOp">]>;

def Npu_TableSlotOp : Npu_TableEntry<"slot"> {
  let summary = "The place of one tensor in the frame";
  let arguments = (ins
    I64Attr:$index,
    TypeAttrOf<AnyTensor>:$type,
    OptionalAttr<ElementsAttr>:$value);
  let assemblyFormat = "$index `:` $type (`=` $value^)? attr-dict";
}

def Npu_TableLaunchOp : Npu_TableEntry<"launch"> {
  let summary = "An operator over slots, and the slots that die with it";
  let arguments = (ins
    I64Attr:$index,
    StrAttr:$operator_name,
    DictionaryAttr:$operator_attrs,
    DenseI64ArrayAttr:$inputs,
    DenseI64ArrayAttr:$outputs,
    DenseI64ArrayAttr:$frees,
    UnitAttr:$conditional,
    OptionalAttr<Npu_StepsAttr>:$steps);
  let assemblyFormat = [{
    $index $operator_name $operator_attrs $inputs `->` $outputs `frees` $frees
    (`conditional` $conditional^)? (`steps` $steps^)? attr-dict
  }];
}

def Npu_TableCallOp : Npu_TableEntry<"call"> {
  let summary = "An outlined run of other dialects' ops, over slots";
  let arguments = (ins
    I64Attr:$index,
    FlatSymbolRefAttr:$callee,
    DenseI64ArrayAttr:$inputs,
    DenseI64ArrayAttr:$outputs,
    DenseI64ArrayAttr:$frees);
  let assemblyFormat = "$index $callee $inputs `->` $outputs `frees` $frees attr-dict";
}

def Npu_TableMoveOp : Npu_TableEntry<"move"> {
  let summary = "Tensors that pass into or out of a region, without a copy";
  let arguments = (ins
    I64Attr:$index,
    DenseI64ArrayAttr:$inputs,
    DenseI64ArrayAttr:$outputs,
    DenseI64ArrayAttr:$frees);
  let assemblyFormat = "$index $inputs `->` $outputs `frees` $frees attr-dict";
}

def Npu_TableDimOp : Npu_TableEntry<"dim"> {
  let summary = "A name for an axis of an argument";
  let arguments = (ins StrAttr:$dim_name, I64Attr:$argument, I64Attr:$axis);
  let assemblyFormat = "$dim_name `argument` $argument `axis` $axis attr-dict";
}

def Npu_TableRequireOp : Npu_TableEntry<"require"> {
  let summary = "A condition on the named axes, which is checked on entry";
  let arguments = (ins StrAttr:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `else` $message attr-dict";
}

def Npu_TableSizeOp : Npu_TableEntry<"size"> {
  let summary = "A result's size, over the named axes";
  let arguments = (ins StrAttr:$size, I64Attr:$result_index, I64Attr:$axis);
  let assemblyFormat = "$size `result` $result_index `axis` $axis attr-dict";
}

def Npu_TableCheckOp : Npu_TableEntry<"check"> {
  let summary = "A cast's claim about the shape in a slot";
  let arguments = (ins
    I64Attr:$index,
    I64Attr:$slot,
    TypeAttrOf<AnyTensor>:$type,
    UnitAttr:$conditional);
  let assemblyFormat = "$index `slot` $slot `:` $type (`conditional` $conditional^)? attr-dict";
}

#endif // OPFORGE_OPS_IR_LAUNCHTABLE_TD
