// What an op takes from its entry in the registry, so that nothing is stated twice.
// The other files here add a syntax, and a description with an example.

#ifndef OPFORGE_OPS_IR_OPERATORS_OPERATOR_TD
#define OPFORGE_OPS_IR_OPERATORS_OPERATOR_TD

include "opforge/ops/Dialect.td"

def Npu_FloatAttr : Attr<CPred<"::llvm::isa<::mlir::FloatAttr>($_self)">, "float attribute"> {
  let storageType = "::mlir::FloatAttr";
  let returnType = "::llvm::APFloat";
}

class Npu_Entry<string summaryText, string descriptionText, dag inputs, dag outputs> {
  string summary = summaryText;
  string description = descriptionText;
  dag arguments = inputs;
  dag results = outputs;
}

// Written by DeriveOds.cpp: an Npu_Entry for each operator, and `Npu_DerivedOperators`.
include "opforge/ops/Derived.td"

// Element types and shapes are checked by the registry entry `name`. The dialect
// folds constants for every operator.
class Npu_Operator<string mnemonic, string name> : Npu_Op<mnemonic, Npu_OperatorTraits> {
  defvar entry = !cast<Npu_Entry>("Npu_" # name # "Entry");
  let summary = entry.summary;
  let description = entry.description;
  let arguments = entry.arguments;
  let results = entry.results;
  let extraClassDeclaration =
      "static ::llvm::StringRef getOperatorName() { return \"" # name # "\"; }";
  let extraClassDefinition = Npu_ReifyDefinition.text # [{
    ::mlir::LogicalResult $cppClass::inferReturnTypeComponents(
        ::mlir::MLIRContext *context, ::std::optional<::mlir::Location> location,
        ::mlir::ValueShapeRange operands, ::mlir::DictionaryAttr attributes,
        ::mlir::OpaqueProperties properties, ::mlir::RegionRange,
        ::llvm::SmallVectorImpl<::mlir::ShapedTypeComponents> &results) {
      return inferOperatorTypes(getOperatorName(), location, operands,
          withProperties<$cppClass>(context, attributes, properties), results);
    }
  }];
}

#endif // OPFORGE_OPS_IR_OPERATORS_OPERATOR_TD
