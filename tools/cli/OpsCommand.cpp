// `opforge ops`: the registry's contents.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/linalg/Converters.h"
#include "opforge/registry/support/Text.h"
#include "opforge/tools/cli/Command.h"
#include "opforge/tools/report/Json.h"
#include "opforge/tools/report/Table.h"

#include <llvm/ADT/SmallVectorExtras.h>

namespace opforge::tools {
namespace {

std::string signatureOf(const OpDef &def) {
  auto inputs = llvm::map_to_vector(def.getInputs(), [](const InputDef &input) {
    return input.name + (input.needsValue ? "*" : "") +
           (input.isOptional ? "?" : "") + (input.isVariadic ? "..." : "");
  });
  return fmt::to_string(fmt::join(inputs, ", "));
}

void printList(llvm::ArrayRef<const OpDef *> defs) {
  std::vector<TableRow> rows{{"op", "inputs", "summary"}};
  for (const OpDef *def : defs)
    rows.push_back({def->getName(), signatureOf(*def), def->getSummary()});
  printTable(llvm::outs(), rows);
  llvm::outs() << "\n* its value decides the result's shape    ? optional\n";
}

std::string describeFormats(const InputDef &input) {
  if (!input.takesBlocked())
    return "";
  return std::ssize(input.blockedFormats) ==
                 llvm::count_if(allFormats(), isBlocked)
             ? "; in any format"
             : "; plain or in " + listAlternatives(input.blockedFormats);
}

void printDetails(const OpDef &def) {
  std::vector<TableRow> rows{{def.getName() + ": " + def.getSummary()}};
  for (const InputDef &input : def.getInputs())
    rows.push_back({"  input", input.name,
                    toString(input.dtypes) +
                        (input.needsValue ? "; its value is needed" : "") +
                        (input.isOptional ? "; optional" : "") +
                        (input.isVariadic ? "; one or more" : "") +
                        describeFormats(input)});
  for (const AttrDef &attr : def.getAttrs()) {
    std::string text = attr.choices.empty()
                           ? std::string(toString(attr.kind))
                           : listAlternatives(attr.choices, "{:?}");
    if (attr.defaultValue)
      text += "; default " + toString(*attr.defaultValue);
    else if (!attr.isRequired)
      text += "; optional";
    rows.push_back({"  attribute", attr.name, text});
  }
  for (const std::string &output : def.getOutputs())
    rows.push_back({"  output", output});
  printTable(llvm::outs(), rows);
}

using tools::toJson;

json::Value toJson(const OpDef &def) {
  json::Array inputs;
  for (const InputDef &input : def.getInputs()) {
    json::Array dtypes;
    for (DType dtype : input.dtypes.members())
      dtypes.push_back(toJson(dtype));
    json::Array formats;
    for (Format format : input.blockedFormats)
      formats.emplace_back(fmt::to_string(format));
    inputs.emplace_back(json::Object{{"name", input.name},
                                     {"blocked_formats", std::move(formats)},
                                     {"variadic", input.isVariadic},
                                     {"dtypes", std::move(dtypes)},
                                     {"optional", input.isOptional},
                                     {"needs_value", input.needsValue}});
  }
  json::Array attrs;
  for (const AttrDef &attr : def.getAttrs())
    attrs.emplace_back(json::Object{
        {"name", attr.name},
        {"kind", std::string(toString(attr.kind))},
        {"required", attr.isRequired},
        {"default", attr.defaultValue ? toJson(*attr.defaultValue) : nullptr},
        {"choices", attr.choices}});
  return json::Object{{"name", def.getName()},
                      {"summary", def.getSummary()},
                      {"inputs", std::move(inputs)},
                      {"attributes", std::move(attrs)},
                      {"outputs", def.getOutputs()},
                      {"lowers_to_linalg", npu::upstream::hasConversion(def)}};
}

class OpsCommand : public Command {
public:
  OpsCommand()
      : Command("ops", "List the operators, or describe the named ones") {}

  Status run() override {
    const Registry &registry = session->getRegistry();
    std::vector<const OpDef *> defs;
    for (const std::string &name : names) {
      OPFORGE_ASSIGN(defs.emplace_back(), registry.lookup(name));
    }
    if (names.empty())
      for (const auto &entry : registry.entries())
        defs.push_back(&entry.second);

    if (asJson) {
      json::Array ops(
          llvm::map_range(defs, [](const OpDef *def) { return toJson(*def); }));
      auto imported = llvm::to_vector(npu::importer::getConverters().keys());
      llvm::sort(imported);
      printJson(json::Object{{"ops", std::move(ops)},
                             {"onnx", json::Array(imported)}});
    } else if (names.empty()) {
      printList(defs);
    } else {
      llvm::interleave(
          defs, llvm::outs(), [](const OpDef *def) { printDetails(*def); },
          "\n");
    }
    return {};
  }

private:
  cl::list<std::string> names{cl::Positional, cl::desc("[op name]..."),
                              cl::sub(subcommand)};
  cl::opt<bool> asJson{"json", cl::desc("Print JSON"), cl::sub(subcommand)};
};

} // namespace

std::unique_ptr<Command> makeOpsCommand() {
  return std::make_unique<OpsCommand>();
}

} // namespace opforge::tools
