// The npu dialect, and what its operators share.

#ifndef OPFORGE_OPS_DIALECT_TD
#define OPFORGE_OPS_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Npu_Dialect : Dialect {
  let name = "npu";
  let cppNamespace = "::opforge::npu";
  let summary = "Tensor operators for NPUs, under CANN's names";
  let description = [{
    Operators follow CANN's names, operand order and attribute names. The
    mnemonic is the registry's name in snake case.

    - Element types are i1, i4, i8, i16, i32, i64, the unsigned ui4 to ui64,
      f4E2M1FN, f8E4M3FN, f8E5M2, f16, bf16, f32, f64 and `complex<f32>`.
      Signless integers are signed. `opforge ops NAME` lists what each operand
      takes.
    - Any dim may be `?`, and any rank `*`. What a type leaves open is checked at
      run time. A result type may say less than is known, or more.
    - [Some ops](formats.md#ops-on-blocked-tensors) take tensors in a blocked format.
    - A scalar operand has shape `[]` or `[1]`.
    - In the generic form, integers are `i64`, lists are `array<i64>`, and modes
      are strings. An attribute that an op does not know is an error, unless its
      name has a dialect prefix.
    - `--canonicalize` removes pads of zero and empty reductions, and computes ops
      on constants of up to 65,536 elements with the kernels that would run them.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::tensor::TensorDialect",
  ];
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let extraClassDeclaration = [{
    /// This context's operators. Add to it before any pass runs.
    Registry &getRegistry() { return registry; }

    ::mlir::Attribute parseAttribute(::mlir::DialectAsmParser &parser, ::mlir::Type type) const override;
    void printAttribute(::mlir::Attribute attr, ::mlir::DialectAsmPrinter &printer) const override;

  private:
    void registerOperators();
    void registerLaunchOps();

    Registry registry;
  }];
}

def Npu_OperatorInterface : OpInterface<"OperatorInterface"> {
  let cppNamespace = "::opforge::npu";
  let description = [{
    An op that is one use of a registry entry. Its operands and results are the
    entry's inputs and outputs. Attach it to an op of any dialect, and inference
    and tiling treat that op as they do ours.
  }];
  let methods = [
    InterfaceMethod<"The name in the registry.",
      "::llvm::StringRef", "getOperatorName">,
    InterfaceMethod<"The attributes. Those with a dialect prefix are ignored.",
      "::mlir::DictionaryAttr", "getOperatorAttrs", (ins), [{}],
      [{ return $_op->getAttrDictionary(); }]>,
  ];
  let verify = [{ return ::opforge::npu::verifyOperator($_op); }];
}

class Npu_Op<string mnemonic, list<Trait> traits = []>
    : Op<Npu_Dialect, mnemonic, traits>;

// An operator can fail at run time, so it is not speculatable.
defvar Npu_OperatorTraits = [
  NoMemoryEffect,
  Npu_OperatorInterface,
  DeclareOpInterfaceMethods<InferShapedTypeOpInterface, ["inferReturnTypeComponents"]>,
  DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface, ["reifyResultShapes"]>,
];

def Npu_ReifyDefinition {
  code text = [{
    ::mlir::LogicalResult $cppClass::reifyResultShapes(
        ::mlir::OpBuilder &builder, ::mlir::ReifiedRankedShapedTypeDims &shapes) {
      return reifyOperatorShapes(*this, builder, shapes);
    }
  }];
}

#endif // OPFORGE_OPS_DIALECT_TD
