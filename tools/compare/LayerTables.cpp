#include "opforge/tools/compare/LayerTables.h"

#include "opforge/registry/support/Text.h"

namespace opforge::tools {

static std::string showError(const std::optional<Comparison> &comparison) {
  return comparison ? fmt::format("{:.2g}", comparison->relativeError) : "";
}

static void addUnmatched(Document &document, llvm::ArrayRef<std::string> names,
                         std::string_view side) {
  constexpr size_t kMostShown = 3;
  if (!names.empty())
    document.addLine(fmt::format("only in the {}: {} ({}{})", side,
                                 countOf(names.size(), "layer"),
                                 fmt::join(names.take_front(kMostShown), ", "),
                                 names.size() > kMostShown ? ", ..." : ""));
}

Document listLayers(const LayerReport &report) {
  bool showsOwn = llvm::any_of(report.layers, [](const LayerResult &layer) {
    return layer.givenOwnInputs.has_value();
  });
  std::vector<TableRow> rows{
      {"name", "op", "error", "cosine", "bad elements", "verdict"}};
  constexpr int kOwnColumn = 3;
  if (showsOwn)
    rows.front().insert(rows.front().begin() + kOwnColumn, "own error");
  for (const LayerResult &layer : report.layers) {
    const std::optional<Comparison> &comparison = layer.comparison;
    const Comparison *evidence = layer.evidence();
    std::string verdict(toString(layer.verdict));
    if (!layer.problem.empty())
      verdict += ": " + layer.problem;
    else if (evidence && evidence->pattern)
      verdict += ": " + evidence->pattern->text;
    TableRow &row = rows.emplace_back(TableRow{
        layer.name, layer.op, showError(comparison),
        comparison ? fmt::format("{:.6f}", comparison->cosine) : "",
        comparison
            ? fmt::format("{} of {}", comparison->bad, comparison->elements)
            : "",
        verdict});
    if (showsOwn)
      row.insert(row.begin() + kOwnColumn, showError(layer.givenOwnInputs));
  }
  Document document;
  document.addTable(std::move(rows));
  return document;
}

Document summarizeLayers(const LayerReport &report) {
  Document document;
  std::vector<std::string> counts;
  for (Verdict verdict :
       {Verdict::Right, Verdict::Wrong, Verdict::Inherited, Verdict::Skipped})
    if (int64_t count =
            std::ranges::count(report.layers, verdict, &LayerResult::verdict))
      counts.push_back(fmt::format("{} {}", count, toString(verdict)));
  document.addLine(fmt::format("layers: {}", fmt::join(counts, ", ")));
  addUnmatched(document, report.unmatched[0], "dump");
  addUnmatched(document, report.unmatched[1], "reference");
  for (const std::string &note : report.notes)
    document.addLine("note: " + note);
  const LayerResult *first = report.firstBad();
  document.addLine("first bad layer: " + (first ? first->name : "none"));
  return document;
}

Document describeLayer(const LayerResult &layer) {
  Document document;
  if (const Comparison *evidence = layer.evidence())
    document.addList(evidence->describe(
        {layer.path, layer.givenOwnInputs ? "given its inputs" : "reference"}));
  else
    document.addLine(layer.problem);
  return document;
}

json::Value layersToJson(const LayerReport &report) {
  auto orNull = [](const std::optional<Comparison> &comparison) {
    return comparison ? comparison->toJson() : nullptr;
  };
  auto texts = [](const std::vector<std::string> &names) {
    return json::Array(llvm::map_range(names, json::fixUTF8));
  };
  json::Array layers;
  for (const LayerResult &layer : report.layers)
    layers.emplace_back(json::Object{
        {"name", json::fixUTF8(layer.name)},
        {"op", json::fixUTF8(layer.op)},
        {"verdict", std::string(toString(layer.verdict))},
        {"problem", layer.problem.empty() ? json::Value(nullptr)
                                          : json::fixUTF8(layer.problem)},
        {"comparison", orNull(layer.comparison)},
        {"given_own_inputs", orNull(layer.givenOwnInputs)}});
  const LayerResult *first = report.firstBad();
  const Comparison *evidence = first ? first->evidence() : nullptr;
  return json::Object{
      {"first_bad", first ? json::Value(json::fixUTF8(first->name)) : nullptr},
      {"pattern",
       evidence ? *evidence->toJson().getAsObject()->get("pattern") : nullptr},
      {"layers", std::move(layers)},
      {"only_in_dump", texts(report.unmatched[0])},
      {"only_in_reference", texts(report.unmatched[1])},
      {"notes", texts(report.notes)}};
}

} // namespace opforge::tools
