// A build tool. It prints what operators/Operator.td needs of the registry, as
// TableGen.

#include "opforge/infershape/Rules.h"

#include <cctype>

using namespace opforge;

/// "hard_swish" for "HardSwish".
static std::string mnemonicOf(std::string_view name) {
  std::string mnemonic;
  for (char letter : name) {
    if (std::isupper(letter) && !mnemonic.empty())
      mnemonic += '_';
    mnemonic += static_cast<char>(std::tolower(letter));
  }
  return mnemonic;
}

static std::string_view constraintOf(AttrKind kind) {
  switch (kind) {
  case AttrKind::Bool:
    return "BoolAttr";
  case AttrKind::Int:
    return "I64Attr";
  case AttrKind::Number:
    return "Npu_FloatAttr";
  case AttrKind::String:
    return "StrAttr";
  case AttrKind::Ints:
    return "DenseI64ArrayAttr";
  case AttrKind::Floats:
    return "DenseF64ArrayAttr";
  case AttrKind::Type:
    break;
  }
  return "TypeAttr";
}

static std::string describeAttribute(const AttrDef &attr) {
  std::string_view constraint = constraintOf(attr.kind);
  if (attr.isRequired)
    return std::string(constraint);
  // ODS has no defaults for attributes of several types, or for lists.
  bool hasDefault = attr.defaultValue && (attr.kind == AttrKind::Bool ||
                                          attr.kind == AttrKind::Int ||
                                          attr.kind == AttrKind::String);
  return hasDefault ? fmt::format("DefaultValuedAttr<{}, {:?}>", constraint,
                                  toString(*attr.defaultValue))
                    : fmt::format("OptionalAttr<{}>", constraint);
}

static void printEntry(const OpDef &def) {
  std::vector<std::string> arguments;
  for (const InputDef &input : def.getInputs()) {
    std::string_view type =
        input.isOptional ? "Optional<AnyTensor>" : "AnyTensor";
    arguments.push_back(fmt::format(
        "{}:${}", input.isVariadic ? "Variadic<AnyTensor>" : type, input.name));
  }
  for (const AttrDef &attr : def.getAttrs())
    arguments.push_back(
        fmt::format("{}:${}", describeAttribute(attr), attr.name));
  std::vector<std::string> results;
  for (const std::string &output : def.getOutputs())
    results.push_back("AnyTensor:$" + output);
  if (def.hasVariadicOutput())
    results.back() = "Variadic<AnyTensor>:$" + def.getOutputs().back();
  fmt::print("def Npu_{}Entry : Npu_Entry<{:?}, {:?}, (ins {}), (outs {})>;\n",
             def.getName(), def.getSummary(), def.getDescription(),
             fmt::join(arguments, ", "), fmt::join(results, ", "));
}

static std::string syntaxOf(const OpDef &def) {
  if (def.getInputs().size() > 1 || def.getOutputs().size() > 1)
    return "operands attr-dict `:` functional-type(operands, results)";
  return fmt::format("${0} attr-dict `:` type(${0}) `->` type(${1})",
                     def.getInputs().front().name, def.getOutputs().front());
}

int main() { // NOLINT(bugprone-exception-escape): it then fails the build.
  Registry registry;
  registerShapeRules(registry);
  for (const auto &[name, def] : registry.entries())
    printEntry(def);
  fmt::print("defvar Npu_DerivedOperators = [\n");
  for (const auto &[name, def] : registry.entries())
    if (def.getFormula() || def.getDecomposition())
      fmt::print("  [{:?}, {:?}, {:?}],\n", name, mnemonicOf(name),
                 syntaxOf(def));
  fmt::print("];\n");
}
