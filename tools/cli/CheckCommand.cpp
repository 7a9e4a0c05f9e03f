// `opforge check`: tests each operator of a graph as the built-in ones are
// tested.

#include "opforge/kernels/check/OpCheck.h"
#include "opforge/ops/driver/Graph.h"
#include "opforge/ops/ir/Adapter.h"
#include "opforge/ops/ir/Constants.h"
#include "opforge/registry/support/Text.h"
#include "opforge/tools/cli/Command.h"
#include "opforge/tools/report/Table.h"

#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace opforge::tools {
namespace {

Result<CheckSummary> check(npu::OperatorInterface op, uint64_t seed) {
  OPFORGE_ASSIGN(npu::OperatorUse use, npu::OperatorUse::fromOperands(op));
  std::vector<npu::ConstantData> constants(op->getNumOperands());
  std::vector<const std::byte *> data;
  for (auto [operand, constant] : llvm::zip(op->getOperands(), constants)) {
    if (ElementsAttr elements; matchPattern(operand, m_Constant(&elements))) {
      OPFORGE_ASSIGN(constant, npu::ConstantData::read(elements));
    }
    data.push_back(constant.data());
  }
  return checkOperator(use.getContext(), data, seed);
}

/// Emits what went wrong, and returns the outcome in a few words.
std::string reportOutcome(Operation *op, const Result<CheckSummary> &summary) {
  if (!summary.ok()) {
    op->emitOpError(summary.error().message);
    return "failed";
  }
  if (summary->passed == 0) {
    op->emitWarning()
        << "'" << op->getName()
        << "' op was not checked: every choice of sizes was refused, the last "
        << "because: " << summary->reasonSkipped;
    return fmt::format("not checked: {} skipped",
                       countOf(summary->skipped, "case"));
  }
  return fmt::format("ok: {}{}", countOf(summary->passed, "case"),
                     summary->skipped > 0
                         ? fmt::format(", {} more skipped", summary->skipped)
                         : "");
}

class CheckCommand : public GraphCommand {
public:
  CheckCommand()
      : GraphCommand("check",
                     "Test each operator's shapes, tiles and kernel, at "
                     "many sizes on every target") {}

  Status run() override {
    OPFORGE_ASSIGN(std::unique_ptr<driver::Graph> graph, loadGraph());
    OPFORGE_TRY(graph->inferShapes());
    std::vector<TableRow> rows{{"name", "op", "outcome"}};
    int failures = 0;
    graph->getModule().walk([&](npu::OperatorInterface op) {
      Result<CheckSummary> summary = check(op, seed);
      failures += summary.ok() ? 0 : 1;
      rows.push_back(
          {op->getNumResults() > 0 ? npu::nameOf(op->getResult(0)) : "",
           op.getOperatorName().str(), reportOutcome(op, summary)});
    });
    if (rows.size() == 1)
      return makeError("'{}' uses no operator, expected at least one to check",
                       file.getValue());
    printTable(llvm::outs(), rows);
    return failures == 0 ? Status() : Error();
  }

private:
  cl::opt<uint64_t> seed{"seed", cl::desc("Chooses other sizes and data"),
                         cl::sub(subcommand)};
};

} // namespace

std::unique_ptr<Command> makeCheckCommand() {
  return std::make_unique<CheckCommand>();
}

} // namespace opforge::tools
