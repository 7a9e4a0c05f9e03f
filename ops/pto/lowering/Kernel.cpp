#include "opforge/ops/pto/lowering/Kernel.h"

#include "opforge/ops/ir/Types.h"
#include "opforge/ops/pto/ir/DeviceState.h"
#include "opforge/ops/pto/lowering/Schemes.h"
#include "opforge/ops/pto/lowering/Sync.h"

#include <mlir/IR/Dominance.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/Transforms/CSE.h>
#include <mlir/Transforms/RegionUtils.h>

using namespace mlir;

namespace opforge::pto {

/// In the kernel's types, of which a tensor's element may be two, or half of
/// one.
static Ints countElements(const chip::KernelCall &call,
                          const chip::Schedule &schedule) {
  Ints counts;
  for (auto [tensor, dtype] : llvm::zip_equal(
           call.tensors, llvm::concat<const DType>(call.kernel.inputs,
                                                   call.kernel.outputs))) {
    const chip::Operand &operand = schedule.tensors[tensor];
    counts.push_back(storageBytes(operand.dtype, operand.elements) /
                     chip::widthOf(dtype));
  }
  return counts;
}

/// What the code still reads of a known block becomes its own constants.
static void embed(func::FuncOp kernel, const chip::Block &block) {
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &kernel.front());
  auto replaceLast = [&](auto makeEntries) {
    BlockArgument argument = kernel.getArguments().back();
    if (!argument.use_empty())
      argument.replaceAllUsesWith(
          TableOp::create(builder, argument.getType(), makeEntries()));
    std::ignore = kernel.eraseArgument(argument.getArgNumber());
  };
  replaceLast([&] { return builder.getDenseI32ArrayAttr(block.tables); });
  replaceLast([&] { return builder.getDenseI64ArrayAttr(block.words); });
}

Kernel::Kernel(const chip::KernelClass &signature, ArrayRef<int64_t> sizes,
               const chip::Block *known, Location loc, const Target &target)
    : target(target) {
  Builder attributes(loc.getContext());
  constexpr std::array kBlockTypes{DType::I64, DType::I32};
  SmallVector<Type> types;
  for (auto [dtype, size] :
       llvm::zip_equal(llvm::concat<const DType>(
                           signature.inputs, signature.outputs, kBlockTypes),
                       sizes))
    types.push_back(
        MemRefType::get({size}, npu::toElementType(dtype, loc.getContext())));
  function = func::FuncOp::create(loc, "kernel",
                                  attributes.getFunctionType(types, {}));
  func::FuncOp kernel = *function;
  int64_t mostCores =
      signature.unit() == Unit::Cube ? target.cube.cores : target.cores;
  kernel->setAttr(kCoresAttr, attributes.getI64IntegerAttr(
                                  known ? coresOf(*known) : mostCores));
  for (size_t output = 0; output < signature.outputs.size(); ++output)
    kernel.setArgAttr(signature.inputs.size() + output, kOutputAttr,
                      attributes.getUnitAttr());

  KernelBuilder builder(kernel, signature, known);
  std::visit([&](const auto &kind) { build(builder, signature, kind); },
             signature.kind);
  builder.finish();
  insertSync(kernel, target.isa);
  IRRewriter rewriter(kernel);
  std::ignore = runRegionDCE(rewriter, kernel.getBody());
  DominanceInfo dominance(kernel);
  eliminateCommonSubExpressions(rewriter, dominance, kernel);
  for (auto [argument, name] : llvm::zip_equal(
           kernel.getArguments().take_back(2), std::array{"block", "tables"}))
    argument.setLoc(NameLoc::get(attributes.getStringAttr(name)));
  for (BlockArgument tensor : kernel.getArguments().drop_back(2))
    tensor.setLoc(attributes.getUnknownLoc());
  if (known)
    embed(kernel, *known);
  addResets(kernel, target.isa);
}

std::unique_ptr<Kernel> Kernel::forCall(const chip::KernelCall &call,
                                        const chip::Schedule &schedule,
                                        Location loc, const Target &target) {
  Ints sizes = countElements(call, schedule);
  sizes.insert(sizes.end(),
               {std::ssize(call.block.words), std::ssize(call.block.tables)});
  return std::unique_ptr<Kernel>(
      new Kernel(call.kernel, sizes, &call.block, loc, target));
}

std::unique_ptr<Kernel> Kernel::forClass(const chip::KernelClass &open,
                                         Location loc, const Target &target) {
  Ints sizes(open.inputs.size() + open.outputs.size() + 2,
             ShapedType::kDynamic);
  return std::unique_ptr<Kernel>(new Kernel(open, sizes, nullptr, loc, target));
}

Simulator &Kernel::getSimulator() {
  return simulator ? *simulator : simulator.emplace(*function, target);
}

FailureOr<Estimate> Kernel::estimate(const chip::KernelCall &call,
                                     const chip::Schedule &schedule) {
  if (failed(lastEstimate))
    lastEstimate = getSimulator().estimate(bind(call, schedule));
  return lastEstimate;
}

Invocation Kernel::bind(const chip::KernelCall &call,
                        const chip::Schedule &schedule) {
  Invocation bound{.cores = coresOf(call.block)};
  for (int64_t count : countElements(call, schedule))
    bound.arguments.push_back({nullptr, count});
  auto add = [&](const auto &entries) {
    // It is no output, and so is never written.
    bound.arguments.push_back(
        {const_cast<std::byte *>(std::as_bytes(std::span(entries)).data()),
         std::ssize(entries)});
  };
  if (call.kernel.sizes == chip::Sizes::Open) {
    add(call.block.words);
    add(call.block.tables);
  }
  return bound;
}

} // namespace opforge::pto
