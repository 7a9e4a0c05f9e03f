#include "opforge/tools/report/Dot.h"

#include "opforge/ops/host/Slots.h"
#include "opforge/ops/ir/Names.h"
#include "opforge/ops/ir/Types.h"

#include <llvm/Support/JSON.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::tools {
namespace {

struct Colour {
  const char *fill;
  const char *line;
};

Colour colourOf(Value value) {
  constexpr Colour kPlain{"#eeeeee", "#777777"};
  // In the order of the blocked formats.
  constexpr std::array kBlocked{
      Colour{"#cfe3f5", "#1f6fb2"}, Colour{"#d5efef", "#1b8a8a"},
      Colour{"#d9efd0", "#3b8a25"}, Colour{"#ecefc8", "#858a1b"},
      Colour{"#fde0c2", "#c96a0a"}, Colour{"#e7dbf3", "#7a4bb0"}};
  npu::LayoutAttr layout = npu::getLayoutAttr(value.getType());
  if (!layout)
    return kPlain;
  return kBlocked[(static_cast<size_t>(layout.getFormat()) -
                   static_cast<size_t>(Format::NC1HWC0)) %
                  kBlocked.size()];
}

/// Graphviz reads escapes and HTML's entities in a label, and only UTF-8.
std::string toLabel(ArrayRef<std::string> lines) {
  std::string label = "\"";
  for (const std::string &line : lines) {
    if (line.empty())
      continue;
    for (unsigned char letter : llvm::json::fixUTF8(line)) {
      if (letter == '"' || letter == '\\')
        label += '\\';
      label += static_cast<char>(std::max<unsigned char>(letter, ' '));
      if (letter == '&')
        label += "amp;";
    }
    label += "\\n";
  }
  return label + '"';
}

class DotPrinter {
public:
  explicit DotPrinter(llvm::raw_ostream &stream) : stream(stream) {}

  /// Adds the node that makes `results` of `operands`.
  void add(ArrayRef<std::string> lines, StringRef style, ValueRange operands,
           ValueRange results) {
    size_t node = count++;
    stream << fmt::format(
        "  n{} [label={}, fillcolor=\"{}\"{}];\n", node, toLabel(lines),
        results.empty() ? "white" : colourOf(results.front()).fill,
        style.str());
    for (Value operand : operands)
      if (auto source = nodeOf.find(operand); source != nodeOf.end())
        stream << fmt::format("  n{} -> n{} [color=\"{}\"];\n", source->second,
                              node, colourOf(operand).line);
    for (Value result : results)
      nodeOf[result] = node;
  }

  void alias(Value from, Value to) {
    if (nodeOf.contains(from))
      nodeOf[to] = nodeOf.lookup(from);
  }

private:
  llvm::raw_ostream &stream;
  DenseMap<Value, size_t> nodeOf;
  size_t count = 0;
};

} // namespace

void printDot(llvm::raw_ostream &stream, func::FuncOp function,
              const driver::PlanReport &report) {
  stream << "digraph plan {\n"
            "  node [shape=box, style=\"filled,rounded\", fontname=Helvetica, "
            "fontsize=10];\n  edge [penwidth=2];\n";
  DotPrinter printer(stream);
  for (Value argument : function.getArguments())
    printer.add(
        {npu::nameOf(argument),
         driver::describeTensor(*npu::describeSlot(argument.getType()))},
        ", shape=ellipse", {}, argument);

  const driver::LaunchReport *next = report.launches.data();
  function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto launch = dyn_cast<npu::LaunchOp>(op)) {
      const driver::LaunchReport &own = *next++;
      printer.add({launch.getOperatorName().str(),
                   npu::nameOf(op->getResult(0)),
                   driver::describeTensor(own.result),
                   own.forcedBy.empty() ? "" : "for " + own.forcedBy},
                  own.conversions > 0 ? ", color=\"#c62828\", penwidth=2" : "",
                  op->getOperands(), op->getResults());
    } else if (isa<tensor::CastOp>(op)) {
      printer.alias(op->getOperand(0), op->getResult(0));
    } else if (!npu::isSlotConstant(op)) {
      SmallVector<Value> made(op->getResults());
      for (Region &region : op->getRegions())
        llvm::append_range(made, region.getArguments());
      printer.add({op->getName().stripDialect().str()}, ", shape=ellipse",
                  op->getOperands(), made);
    }
  });
  stream << "}\n";
}

} // namespace opforge::tools
