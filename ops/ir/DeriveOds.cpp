// A build tool. It prints the ODS of each built-in operator that has a formula
// or a decomposition, so that its operands and attributes are stated once. A
// definition in operators/ takes precedence.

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

static void printDefinition(const OpDef &def) {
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
  std::string syntax =
      "operands attr-dict `:` functional-type(operands, results)";
  if (def.getInputs().size() == 1 && results.size() == 1)
    syntax =
        fmt::format("${0} attr-dict `:` type(${0}) `->` type(${1})",
                    def.getInputs().front().name, def.getOutputs().front());

  fmt::print(R"(
if !not(!exists<Op>("Npu_{0}Op")) then {{
  def Npu_{0}Op : Npu_Operator<"{1}", "{0}"> {{
    let summary = {2:?};
    let description = {3:?};
    let arguments = (ins {4});
    let results = (outs {5});
    let assemblyFormat = {6:?};
  }}
}}
)",
             def.getName(), mnemonicOf(def.getName()), def.getSummary(),
             def.getDescription(), fmt::join(arguments, ", "),
             fmt::join(results, ", "), syntax);
}

int main() { // NOLINT(bugprone-exception-escape): it then fails the build.
  Registry registry;
  registerShapeRules(registry);
  fmt::print("// Generated from opforge's registry. Ops.td includes it.\n");
  for (const auto &[name, def] : registry.entries())
    if (def.getFormula() || def.getDecomposition())
      printDefinition(def);
}
