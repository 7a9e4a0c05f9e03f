#include "opforge/tools/report/PlanGraph.h"

#include "opforge/ops/host/Slots.h"
#include "opforge/ops/ir/Names.h"
#include "opforge/ops/ir/Types.h"

#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::tools {

static Format storageFormatOf(Value value) {
  npu::LayoutAttr layout = npu::getLayoutAttr(value.getType());
  return layout ? layout.getFormat() : Format::ND;
}

Colour colourOf(Format format) {
  constexpr Colour kPlain{"#eeeeee", "#777777"};
  // In the order of the blocked formats.
  constexpr std::array kBlocked{
      Colour{"#cfe3f5", "#1f6fb2"}, Colour{"#d5efef", "#1b8a8a"},
      Colour{"#d9efd0", "#3b8a25"}, Colour{"#ecefc8", "#858a1b"},
      Colour{"#fde0c2", "#c96a0a"}, Colour{"#e7dbf3", "#7a4bb0"}};
  if (!isBlocked(format))
    return kPlain;
  return kBlocked[(static_cast<size_t>(format) -
                   static_cast<size_t>(Format::NC1HWC0)) %
                  kBlocked.size()];
}

std::vector<PlanNode> listPlanNodes(func::FuncOp function,
                                    const driver::PlanReport &report) {
  std::vector<PlanNode> nodes;
  DenseMap<Value, size_t> nodeOf;
  auto add = [&](PlanNode node, ValueRange operands, ValueRange results) {
    if (!results.empty())
      node.format = storageFormatOf(results.front());
    for (Value operand : operands)
      if (auto source = nodeOf.find(operand); source != nodeOf.end())
        node.inputs.push_back({source->second, storageFormatOf(operand)});
    for (Value result : results)
      nodeOf[result] = nodes.size();
    nodes.push_back(std::move(node));
  };
  for (Value argument : function.getArguments())
    add({.name = npu::nameOf(argument),
         .tensor =
             driver::describeTensor(*npu::describeSlot(argument.getType()))},
        {}, argument);

  const driver::LaunchReport *next = report.launches.data();
  function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto launch = dyn_cast<npu::LaunchOp>(op)) {
      add({.op = launch.getOperatorName().str(),
           .name = npu::nameOf(op->getResult(0)),
           .tensor = driver::describeTensor(next->result),
           .launch = next},
          op->getOperands(), op->getResults());
      ++next;
    } else if (isa<tensor::CastOp>(op)) {
      if (nodeOf.contains(op->getOperand(0)))
        nodeOf[op->getResult(0)] = nodeOf.lookup(op->getOperand(0));
    } else if (!npu::isSlotConstant(op)) {
      SmallVector<Value> made(op->getResults());
      for (Region &region : op->getRegions())
        llvm::append_range(made, region.getArguments());
      add({.op = op->getName().stripDialect().str()}, op->getOperands(), made);
    }
  });
  return nodes;
}

} // namespace opforge::tools
