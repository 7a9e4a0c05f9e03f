#ifndef OPFORGE_OPS_IR_OPERATORS_CUSTOM_TD
#define OPFORGE_OPS_IR_OPERATORS_CUSTOM_TD

include "opforge/ops/Dialect.td"

def Npu_CustomOp : Npu_Op<"custom", Npu_OperatorTraits> {
  let summary = "An operator by its name in the registry";
  let description = [{
    Uses an operator that a [plugin](plugins.md) or the embedding program
    registered, with the inference, tiling and errors of a built-in one. A name that
    is not registered verifies; inference warns of it, and tiling refuses it.

    ```mlir
    func.func @by_name(%x: tensor<4xf32>) -> tensor<7xf32> {
      %y = npu.custom "ConstantPadNd"(%x) {pad = array<i64: 1, 2>}
          : (tensor<4xf32>) -> tensor<7xf32>
      return %y : tensor<7xf32>
    }
    ```
  }];
  let arguments = (ins StrAttr:$operator_name, Variadic<AnyTensor>:$inputs);
  let results = (outs Variadic<AnyTensor>:$outputs);
  let assemblyFormat = [{
    $operator_name `(` $inputs `)` attr-dict `:` functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    ::mlir::DictionaryAttr getOperatorAttrs() {
      return getOperation()->getDiscardableAttrDictionary();
    }
  }];
  let extraClassDefinition = Npu_ReifyDefinition.text # [{
    ::mlir::LogicalResult $cppClass::inferReturnTypeComponents(
        ::mlir::MLIRContext *context, ::std::optional<::mlir::Location> location,
        ::mlir::ValueShapeRange operands, ::mlir::DictionaryAttr attributes,
        ::mlir::OpaqueProperties properties, ::mlir::RegionRange,
        ::llvm::SmallVectorImpl<::mlir::ShapedTypeComponents> &results) {
      ::mlir::NamedAttrList all(attributes);
      auto name = ::llvm::dyn_cast_if_present<::mlir::StringAttr>(all.erase("operator_name"));
      if (properties)
        name = properties.as<Properties *>()->operator_name;
      return name ? inferOperatorTypes(name, location, operands, all.getDictionary(context), results)
                  : ::mlir::failure();
    }
  }];
}

#endif // OPFORGE_OPS_IR_OPERATORS_CUSTOM_TD
