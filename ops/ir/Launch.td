// Tiled operators. This IR is for inspection, and is not a stored format.

#ifndef OPFORGE_OPS_IR_LAUNCH_TD
#define OPFORGE_OPS_IR_LAUNCH_TD

include "opforge/ops/Dialect.td"

def Npu_GridAttr : AttrDef<Npu_Dialect, "Grid"> {
  let mnemonic = "grid";
  let summary = "An iteration space, its tile, and what each axis does";
  let parameters = (ins
    "::mlir::DenseI64ArrayAttr":$extents,
    "::mlir::DenseI64ArrayAttr":$tile,
    "::mlir::ArrayAttr":$axes);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Npu_PlanAttr : AttrDef<Npu_Dialect, "Plan"> {
  let mnemonic = "plan";
  let summary = "How a launch is tiled and shared among cores";
  let parameters = (ins
    StringRefParameter<>:$engine,
    "int64_t":$block_dim,
    "int64_t":$tiles,
    "int64_t":$buffer_bytes,
    "int64_t":$bytes_moved,
    DefaultValuedParameter<"int64_t", "0">:$workspace_bytes,
    "::mlir::ArrayAttr":$grids,
    OptionalParameter<"::mlir::DictionaryAttr">:$notes);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Npu_StepAttr : AttrDef<Npu_Dialect, "Step"> {
  let mnemonic = "step";
  let summary = "One operator of a fused launch, whose inputs and then steps number its values";
  let description = "Each result has a type, and the number of the output that it is, or -1.";
  let parameters = (ins
    StringRefParameter<>:$op,
    "::mlir::DenseI64ArrayAttr":$inputs,
    "::mlir::DictionaryAttr":$attrs,
    "::mlir::ArrayAttr":$results,
    "::mlir::DenseI64ArrayAttr":$outputs,
    "::mlir::StringAttr":$place);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Npu_StepsAttr : TypedArrayAttrBase<Npu_StepAttr, "the steps of a fused launch">;

def Npu_LaunchOp : Npu_Op<"launch", [NoMemoryEffect, Npu_OperatorInterface]> {
  let summary = "A tiled operator";
  let description = [{
    Runs the kernel of the named operator. Without a plan, one is made at run
    time, when the shapes are known.
  }];
  let arguments = (ins
    StrAttr:$operator_name,
    Variadic<AnyTensor>:$inputs,
    DictionaryAttr:$operator_attrs,
    OptionalAttr<Npu_PlanAttr>:$plan,
    OptionalAttr<Npu_StepsAttr>:$steps);
  let results = (outs Variadic<AnyTensor>:$outputs);
  let assemblyFormat = [{
    $operator_name `(` $inputs `)` $operator_attrs (`steps` $steps^)?
    (`plan` $plan^):(`planned_at_run_time`)? attr-dict
    `:` functional-type(operands, results)
  }];
}

#endif // OPFORGE_OPS_IR_LAUNCH_TD
