#include "opforge/tools/report/ShapeTables.h"

#include "opforge/ops/analysis/Origins.h"
#include "opforge/ops/ir/DimNames.h"
#include "opforge/ops/ir/Locations.h"
#include "opforge/ops/ir/Types.h"
#include "opforge/registry/symbolic/Intervals.h"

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

} // namespace

Document describeShapes(func::FuncOp function,
                        const driver::GraphShapes &inferred) {
  std::vector<TableRow> rows{{"name", "op", "type", "ranges"}};
  for (const driver::NamedTensor &tensor : inferred.tensors) {
    TableRow &row = rows.emplace_back(
        TableRow{tensor.name, tensor.maker, describeTensor(tensor)});
    if (std::string ranges = describeRanges(tensor.desc.storageShape());
        !ranges.empty())
      row.push_back(ranges);
  }
  Document document;
  document.addTable(std::move(rows));
  std::vector<TableRow> conditions;
  for (const ShownCondition &condition :
       listConditions(function, *inferred.entry))
    conditions.push_back(
        {"  " + condition.text,
         (condition.isAssumed ? "assumed for " : "required by ") +
             condition.source});
  if (!conditions.empty()) {
    document.addGap();
    document.addLine("The inputs must meet:");
    document.addList(std::move(conditions));
  }
  return document;
}

json::Value shapesToJson(func::FuncOp function,
                         const driver::GraphShapes &inferred) {
  const FunctionShapes &shapes = *inferred.entry;
  json::Object byName;
  json::Object symbols;
  for (const driver::NamedTensor &tensor : inferred.tensors) {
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
  for (const ShownCondition &condition : listConditions(function, shapes))
    list.push_back(json::Object{{"condition", condition.text},
                                {"assumed", condition.isAssumed},
                                {"source", json::fixUTF8(condition.source)},
                                {"message", json::fixUTF8(condition.message)}});
  return json::Object{{"tensors", std::move(byName)},
                      {"symbols", std::move(symbols)},
                      {"conditions", std::move(list)}};
}

ShapeExplanation ShapeExplanation::of(const driver::NamedTensor &tensor,
                                      const FunctionShapes &shapes) {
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
  ShapeExplanation explanation{
      .json =
          json::Object{{"name", json::fixUTF8(tensor.name)},
                       {"axes", std::move(axes)},
                       {"unknown_rank", rank.empty() ? json::Value(nullptr)
                                                     : json::fixUTF8(rank)}}};
  explanation.document.addLine(tensor.name + ": " + describeTensor(tensor));
  if (!rank.empty())
    explanation.document.addLine("  " + rank);
  explanation.document.addList(std::move(rows));
  return explanation;
}

} // namespace opforge::tools
