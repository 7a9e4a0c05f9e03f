// `opforge shapes`: every tensor's dims as expressions, and where they come
// from.

#include "opforge/ops/analysis/Origins.h"
#include "opforge/ops/driver/Diagnostics.h"
#include "opforge/ops/driver/NamedTensors.h"
#include "opforge/ops/ir/DimNames.h"
#include "opforge/ops/ir/Locations.h"
#include "opforge/ops/ir/Types.h"
#include "opforge/registry/support/Text.h"
#include "opforge/registry/symbolic/Intervals.h"
#include "opforge/tools/cli/Command.h"
#include "opforge/tools/io/Files.h"
#include "opforge/tools/report/Json.h"
#include "opforge/tools/report/Table.h"

#include <filesystem>

using namespace mlir;

namespace opforge::tools {
namespace {

using npu::FunctionShapes;

/// For a size. An end that only reflects the limit on a tensor's size is left
/// open.
Interval shownRange(Dim dim) {
  constexpr int64_t kHuge = int64_t{1} << 32;
  auto [least, most] = dim.range();
  return dim.isConstant() ? exactly(least)
                          : Interval{std::max<int64_t>(least, 0),
                                     most > kHuge ? Interval().max : most};
}

std::string describeRanges(const Shape &shape) {
  if (!shape.hasRank() || shape.isStatic())
    return "";
  return fmt::format(
      "[{}]",
      fmt::join(llvm::map_to_vector(shape.dims(),
                                    [](Dim dim) {
                                      return dim.isConstant()
                                                 ? toString(dim)
                                                 : toString(shownRange(dim));
                                    }),
                ", "));
}

std::string describeTensor(const driver::NamedTensor &tensor) {
  std::string text = toString(tensor.desc);
  return (tensor.elementType.empty() ? "?" : tensor.elementType) +
         text.substr(text.find('['));
}

struct ShownCondition {
  std::string text;
  bool isAssumed;
  std::string source;
  std::string message;
};

/// Those that the function states, those assumed, and those found that speak
/// only of its inputs.
std::vector<ShownCondition> listConditions(func::FuncOp function,
                                           const FunctionShapes &shapes) {
  std::vector<ShownCondition> conditions;
  std::vector<npu::EntryCondition> own = *npu::readConditions(function);
  conditions.reserve(own.size());
  for (const npu::EntryCondition &stated : own)
    conditions.push_back(
        {stated.text, false,
         "the function, at " + npu::describePlace(function.getLoc()),
         stated.message});
  for (const auto &[fact, op] : shapes.getRequirements())
    if (fact.isAssumed ||
        opforge::detail::summaryOf(fact.condition).leastKnown <
            SymbolKind::Opaque)
      conditions.push_back(
          {toString(fact.condition), fact.isAssumed,
           npu::describeOp(op) + " at " + npu::describePlace(op->getLoc()),
           fact.reason});
  return conditions;
}

void printTensors(ArrayRef<driver::NamedTensor> tensors,
                  ArrayRef<ShownCondition> conditions) {
  std::vector<TableRow> rows{{"name", "op", "type", "ranges"}};
  for (const driver::NamedTensor &tensor : tensors) {
    TableRow &row = rows.emplace_back(
        TableRow{tensor.name, tensor.maker, describeTensor(tensor)});
    if (std::string ranges = describeRanges(tensor.desc.storageShape());
        !ranges.empty())
      row.push_back(ranges);
  }
  printTable(llvm::outs(), rows);
  if (conditions.empty())
    return;
  llvm::outs() << "\nThe inputs must meet:\n";
  rows.clear();
  for (const ShownCondition &condition : conditions)
    rows.push_back({"  " + condition.text,
                    (condition.isAssumed ? "assumed for " : "required by ") +
                        condition.source});
  printTable(llvm::outs(), rows);
}

using tools::toJson;

json::Value rangesToJson(const Shape &shape) {
  if (!shape.hasRank())
    return nullptr;

  json::Array ranges;
  for (Interval range : llvm::map_range(shape.dims(), shownRange))
    ranges.push_back(json::Array{range.min, range.max == Interval().max
                                                ? json::Value(nullptr)
                                                : range.max});
  return ranges;
}

/// Spells out dims over sizes that depend on data, and lists those in
/// `symbols`. A dim that inference lost stays null.
json::Value dimsToJson(const Shape &shape, const FunctionShapes &shapes,
                       json::Object &symbols) {
  if (!shape.hasRank())
    return nullptr;
  const std::vector<npu::SymbolInfo> &infos =
      shapes.getState().getSymbolInfos();
  json::Array dims;
  for (Dim dim : shape.dims()) {
    std::vector<size_t> opaque = symbolsIn(dim);
    std::erase_if(opaque, [&](size_t symbol) {
      return infos[symbol].kind != SymbolKind::Opaque;
    });
    if (opaque.empty() || !shapes.getState().isAccountedFor(dim)) {
      dims.push_back(toJson(dim));
      continue;
    }
    dims.push_back(toString(dim));
    for (size_t symbol : opaque)
      if (const npu::SymbolInfo &info = infos[symbol]; !symbols.get(info.name))
        symbols[info.name] = json::Object{
            {"source", json::fixUTF8(npu::describePlace(info.loc))},
            {"message", json::fixUTF8(info.reason)}};
  }
  return dims;
}

void printAsJson(ArrayRef<driver::NamedTensor> tensors,
                 const FunctionShapes &shapes,
                 ArrayRef<ShownCondition> conditions) {
  json::Object byName;
  json::Object symbols;
  for (const driver::NamedTensor &tensor : tensors) {
    json::Object entry = toJson(tensor.desc);
    entry["shape"] = dimsToJson(tensor.desc.storageShape(), shapes, symbols);
    entry["dtype"] =
        tensor.elementType.empty() ? json::Value(nullptr) : tensor.elementType;
    entry["ranges"] = rangesToJson(tensor.desc.storageShape());
    if (tensor.desc.values)
      entry["values"] = toJson(Shape(*tensor.desc.values));
    byName[json::fixUTF8(tensor.name)] = std::move(entry);
  }
  json::Array list;
  for (const ShownCondition &condition : conditions)
    list.push_back(json::Object{{"condition", condition.text},
                                {"assumed", condition.isAssumed},
                                {"source", json::fixUTF8(condition.source)},
                                {"message", json::fixUTF8(condition.message)}});
  printJson(json::Object{{"tensors", std::move(byName)},
                         {"symbols", std::move(symbols)},
                         {"conditions", std::move(list)}});
}

/// A line for the dim's origin, and one for each symbol in it that stands for
/// something lost.
std::vector<std::string> explainDim(npu::TensorAxis dim,
                                    const FunctionShapes &shapes) {
  auto describe = [&](Value value) { return shapes.find(value); };
  npu::DimOrigin origin = npu::traceDim(dim, describe);
  std::vector<std::string> lines{
      npu::describeOrigin(origin, describe) + ", at " +
      npu::describePlace(origin.first.value.getLoc())};
  for (size_t symbol : symbolsIn(shapes.find(dim.value)->shape[dim.axis]))
    if (const npu::SymbolInfo &info =
            shapes.getState().getSymbolInfos()[symbol];
        info.kind == SymbolKind::Opaque)
      lines.push_back(fmt::format("{} was lost at {}: {}", info.name,
                                  npu::describePlace(info.loc), info.reason));
  return lines;
}

/// Goes back to the first value whose rank is unknown.
std::string explainRank(Value value, const FunctionShapes &shapes) {
  auto isUnranked = [&](Value operand) {
    std::optional<TensorDesc> desc = shapes.find(operand);
    return desc && !desc->shape.hasRank();
  };
  while (Operation *op = value.getDefiningOp()) {
    auto operand = llvm::find_if(op->getOperands(), isUnranked);
    if (operand == op->getOperands().end())
      return fmt::format("the rank was lost at {}: for {} it depends on sizes "
                         "or values that only a run reveals",
                         npu::describePlace(op->getLoc()), npu::describeOp(op));
    value = *operand;
  }
  return fmt::format(
      "the rank is that of the argument '{}', at {}, whose type has none",
      npu::nameOf(value), npu::describePlace(value.getLoc()));
}

void explain(const driver::NamedTensor &tensor, const FunctionShapes &shapes,
             bool asJson) {
  const Shape &shape = tensor.desc.shape;
  std::vector<TableRow> rows;
  json::Array axes;
  for (size_t axis = 0; shape.hasRank() && axis < shape.rank(); ++axis) {
    std::vector<std::string> lines = explainDim({tensor.value, axis}, shapes);
    for (auto [index, line] : llvm::enumerate(lines))
      rows.push_back(index == 0 ? TableRow{fmt::format("  axis {}", axis),
                                           toString(shape[axis]), line}
                                : TableRow{"", "", line});
    axes.push_back(json::Object{
        {"dim", toJson(shape[axis])},
        {"why", json::Array(llvm::map_range(lines, json::fixUTF8))}});
  }
  std::string rank = shape.hasRank() ? "" : explainRank(tensor.value, shapes);
  if (asJson)
    return printJson(
        json::Object{{"name", json::fixUTF8(tensor.name)},
                     {"axes", std::move(axes)},
                     {"unknown_rank", rank.empty() ? json::Value(nullptr)
                                                   : json::fixUTF8(rank)}});
  llvm::outs() << escapeControls(tensor.name) << ": " << describeTensor(tensor)
               << "\n"
               << (rank.empty() ? "" : "  " + escapeControls(rank) + "\n");
  printTable(llvm::outs(), rows);
}

class ShapesCommand : public GraphCommand {
public:
  ShapesCommand()
      : GraphCommand(
            "shapes",
            "Show every tensor's dims as expressions over the inputs'") {}

  Status run() override {
    OPFORGE_ASSIGN(std::unique_ptr<driver::Graph> graph, loadGraph());
    if (output.getNumOccurrences() > 0 && !graph->getModel())
      return makeError("-o annotates a model, expected a .onnx file, not '{}'",
                       file.getValue());
    if (output.getNumOccurrences() > 0 &&
        (!dims.empty() || why.getNumOccurrences() > 0))
      return makeError("got -o with --dim or --why, expected it alone: the "
                       "model's inputs stay as they are");
    OPFORGE_ASSIGN(std::unique_ptr<driver::GraphShapes> inferred,
                   driver::GraphShapes::infer(*graph));
    const FunctionShapes *shapes = inferred->entry.get();
    const std::vector<driver::NamedTensor> &tensors = inferred->tensors;
    if (output.getNumOccurrences() > 0) {
      if (asJson)
        printAsJson(tensors, *shapes,
                    listConditions(graph->getEntry(), *shapes));
      npu::importer::Annotations annotations =
          driver::listAnnotations(*graph->getModel(), *shapes);
      OutputFiles files;
      spareSources(*graph, files);
      // The weights are about to be read again.
      graph.reset();
      return writeAnnotated(annotations, files);
    }
    if (why.getNumOccurrences() == 0) {
      std::vector<ShownCondition> conditions =
          listConditions(graph->getEntry(), *shapes);
      if (asJson)
        printAsJson(tensors, *shapes, conditions);
      else
        printTensors(tensors, conditions);
      return {};
    }
    auto tensor = std::ranges::find(
        tensors, graph->getModel() ? why : StringRef(why).ltrim('%'),
        &driver::NamedTensor::name);
    if (tensor == tensors.end())
      return makeError("--why names '{}', expected a tensor in the table that "
                       "`opforge shapes` prints",
                       why.getValue());
    explain(*tensor, *shapes, asJson);
    return {};
  }

private:
  Status writeAnnotated(const npu::importer::Annotations &annotations,
                        OutputFiles &files) const {
    OPFORGE_ASSIGN(npu::importer::AnnotatedModel model,
                   npu::importer::annotateModel(file, annotations));
    OPFORGE_TRY(files.write(output, model.write));
    std::error_code error;
    auto folderOf = [&](const std::string &path) {
      return std::filesystem::absolute(path, error).parent_path();
    };
    if (model.hasExternalData &&
        !std::filesystem::equivalent(folderOf(file), folderOf(output), error))
      driver::printMessage(
          llvm::errs(), DiagnosticSeverity::Warning, "",
          fmt::format("'{}' needs the external data of '{}' beside it",
                      output.getValue(), file.getValue()));
    return files.commit();
  }

  cl::opt<std::string> output{
      "o", cl::desc("Write the model with these shapes as its value_info"),
      cl::value_desc("annotated.onnx"), cl::sub(subcommand)};
  cl::opt<std::string> why{
      "why",
      cl::desc(
          "Say where each dim of this tensor comes from, or where it was lost"),
      cl::value_desc("tensor"), cl::sub(subcommand)};
  cl::opt<bool> asJson{"json", cl::desc("Print JSON"), cl::sub(subcommand)};
};

} // namespace

std::unique_ptr<Command> makeShapesCommand() {
  return std::make_unique<ShapesCommand>();
}

} // namespace opforge::tools
