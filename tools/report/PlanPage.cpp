#include "opforge/tools/report/PlanPage.h"

#include "opforge/tools/report/Html.h"
#include "opforge/tools/report/KernelRuns.h"
#include "opforge/tools/report/PlanGraph.h"
#include "opforge/tools/report/PlanTables.h"

#include <set>

namespace opforge::tools {
namespace {

/// What a node's bar shows: its estimate on a chip, and otherwise its traffic.
struct Cost {
  double amount = 0;
  std::string text;

  static Cost of(const driver::LaunchReport *launch) {
    if (!launch)
      return {};
    if (const std::optional<driver::ChipReport> &chip = launch->chip) {
      std::string unit(toString(chip->unit));
      if (!chip->estimate)
        return {0, unit};
      return {chip->estimate->seconds,
              fmt::format("{}, {}, bound by {}",
                          formatSeconds(chip->estimate->seconds), unit,
                          stringifyPipe(chip->estimate->bound).str())};
    }
    if (!launch->bytesMoved.isConstant())
      return {0, "planned at run time"};
    int64_t bytes = launch->bytesMoved.value();
    return {static_cast<double>(bytes), formatBytes(bytes) + " moved"};
  }
};

/// A row for each node. Edges run down lanes at the left, as in a drawing of
/// a repository's history, so the drawing of a deep network stays narrow.
class GraphDrawing {
public:
  explicit GraphDrawing(std::vector<PlanNode> given) : nodes(std::move(given)) {
    assignLanes();
    for (const PlanNode &node : nodes)
      largestCost = std::max(largestCost, Cost::of(node.launch).amount);
  }

  void print(llvm::raw_ostream &stream) const {
    printKey(stream);
    stream << fmt::format("<svg width=\"{}\" height=\"{}\">\n",
                          xOf(laneCount) + kBarAt + kBarWidth + kCostWidth,
                          nodes.size() * kRowHeight);
    for (size_t row = 0; row < nodes.size(); ++row)
      printEdges(stream, row);
    for (size_t row = 0; row < nodes.size(); ++row)
      printNode(stream, row);
    stream << "</svg>\n";
  }

private:
  // In pixels.
  static constexpr size_t kRowHeight = 24;
  static constexpr size_t kLaneWidth = 14;
  static constexpr size_t kOpWidth = 200;
  static constexpr size_t kNameWidth = 290;
  static constexpr size_t kTensorWidth = 260;
  static constexpr size_t kBarAt = kOpWidth + kNameWidth + kTensorWidth;
  static constexpr size_t kBarWidth = 160;
  static constexpr size_t kCostWidth = 220;

  static size_t xOf(size_t lane) { return lane * kLaneWidth + kLaneWidth / 2; }
  static size_t yOf(size_t row) { return row * kRowHeight + kRowHeight / 2; }

  /// A node keeps its lane until the last node that reads it.
  void assignLanes() {
    std::vector<size_t> lastReader(nodes.size());
    for (size_t row = 0; row < nodes.size(); ++row) {
      lastReader[row] = row;
      for (PlanNode::Edge edge : nodes[row].inputs)
        lastReader[edge.source] = row;
    }
    std::set<size_t> freeLanes;
    for (size_t row = 0; row < nodes.size(); ++row) {
      for (PlanNode::Edge edge : nodes[row].inputs)
        if (lastReader[edge.source] == row)
          freeLanes.insert(lanes[edge.source]);
      if (freeLanes.empty())
        freeLanes.insert(laneCount++);
      lanes.push_back(*freeLanes.begin());
      if (lastReader[row] != row)
        freeLanes.erase(freeLanes.begin());
    }
  }

  void printKey(llvm::raw_ostream &stream) const {
    std::set<Format> formats;
    for (const PlanNode &node : nodes)
      formats.insert(node.format.value_or(Format::ND));
    stream << "<p>";
    for (Format format : formats)
      stream << fmt::format(
          R"(<span class="key" style="background:{};border-color:{}">{}</span>)",
          colourOf(format).fill, colourOf(format).line, format);
    stream << "A red outline marks a conversion.</p>\n";
  }

  void printEdges(llvm::raw_ostream &stream, size_t row) const {
    for (PlanNode::Edge edge : nodes[row].inputs)
      stream << fmt::format(
          R"(<path d="M{0} {1}V{2}Q{0} {4} {3} {4}" fill="none" stroke="{5}" stroke-width="2"/>)",
          xOf(lanes[edge.source]), yOf(edge.source), yOf(row) - kRowHeight / 2,
          xOf(lanes[row]), yOf(row), colourOf(edge.format).line);
  }

  /// A text that is too long for its column is cut there.
  static void printCell(llvm::raw_ostream &stream, size_t left, size_t row,
                        size_t width, const std::string &text) {
    constexpr size_t kGap = 12;
    stream << fmt::format(
        R"(<svg x="{}" y="{}" width="{}" height="{}"><text x="5" y="16">{}</text></svg>)",
        left, row * kRowHeight, width - kGap, kRowHeight, escapeHtml(text));
  }

  void printNode(llvm::raw_ostream &stream, size_t row) const {
    const PlanNode &node = nodes[row];
    Colour colour = colourOf(node.format.value_or(Format::ND));
    bool converts = node.launch && node.launch->conversions > 0;
    size_t left = xOf(laneCount);
    stream << fmt::format(
        "<g><title>{}</title>",
        escapeHtml(node.op + " " + node.name + ": " + node.tensor));
    stream << fmt::format(R"(<circle cx="{}" cy="{}" r="4" fill="{}"/>)",
                          xOf(lanes[row]), yOf(row), colour.line);
    stream << fmt::format(
        R"(<rect x="{}" y="{}" width="{}" height="20" rx="4" fill="{}" stroke="{}"/>)",
        left, yOf(row) - 10, kOpWidth - 8, colour.fill,
        converts ? "#c62828" : "none");
    printCell(stream, left, row, kOpWidth, node.op.empty() ? "input" : node.op);
    printCell(stream, left + kOpWidth, row, kNameWidth, node.name);
    printCell(stream, left + kOpWidth + kNameWidth, row, kTensorWidth,
              node.tensor);
    Cost cost = Cost::of(node.launch);
    if (cost.amount > 0)
      stream << fmt::format(
          R"(<rect x="{}" y="{}" width="{:.1f}" height="12" fill="#5b6573"/>)",
          left + kBarAt, yOf(row) - 6, kBarWidth * cost.amount / largestCost);
    printCell(stream, left + kBarAt + kBarWidth, row, kCostWidth, cost.text);
    stream << "</g>\n";
  }

  std::vector<PlanNode> nodes;
  /// By node.
  std::vector<size_t> lanes;
  size_t laneCount = 0;
  double largestCost = 0;
};

} // namespace

void printPlanPage(llvm::raw_ostream &stream, const std::string &source,
                   mlir::func::FuncOp function,
                   const driver::PlanReport &report, const Target &target) {
  printPage(stream, fmt::format("{} on {}", source, target.name), [&] {
    if (report.estimatedSeconds)
      stream << fmt::format(
          "<p>{} in all. Times are a model's estimates: nothing was run.</p>\n",
          formatSeconds(*report.estimatedSeconds));
    stream << "<h2>Graph</h2>\n";
    GraphDrawing(listPlanNodes(function, report)).print(stream);
    stream << "<h2>Plan</h2>\n";
    describePlan(report, target).printHtml(stream);
  });
}

} // namespace opforge::tools
