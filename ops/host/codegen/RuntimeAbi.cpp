#include "opforge/ops/host/codegen/RuntimeAbi.h"

#include "opforge/ops/ir/Locations.h"
#include "opforge/ops/ir/Types.h"

#include <mlir/Conversion/LLVMCommon/TypeConverter.h>
#include <mlir/Dialect/Bufferization/IR/Bufferization.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::npu {
namespace {

/// Until memrefs are lowered, it needs a declaration for each element type.
constexpr StringLiteral kResultSymbol = "opforge_result";

TensorType asTensorType(Type type) {
  auto tensor = dyn_cast<TensorType>(type);
  return tensor ? tensor : RankedTensorType::get({}, type);
}

BaseMemRefType packedBufferOf(TensorType type) {
  if (!type.hasRank())
    return UnrankedMemRefType::get(type.getElementType(), Attribute());
  return MemRefType::get(type.getShape(), type.getElementType());
}

class OperandPassing {
public:
  explicit OperandPassing(ModuleOp module)
      : symbols(module), converter(module.getContext()),
        b(module.getLoc(), module.getContext()),
        pointer(b.getType<LLVM::LLVMPointerType>()) {}

  void rewrite(func::FuncOp function) {
    Block &body = function.front();
    unsigned count = body.getNumArguments();
    Value frame = body.addArgument(pointer, function.getLoc());
    Value inputs = body.addArgument(pointer, function.getLoc());
    b.setLoc(function.getLoc());
    b.setInsertionPointToStart(&body);
    for (BlockArgument argument : body.getArguments().take_front(count))
      argument.replaceAllUsesWith(load(inputs, argument));
    body.eraseArguments(0, count);

    Operation *exit = body.getTerminator();
    b.setInsertionPoint(exit);
    for (auto [index, result] : llvm::enumerate(exit->getOperands()))
      handOver(frame, index, result);
    exit->setOperands({});
    function.setType(b.getFunctionType({pointer, pointer}, {}));
  }

private:
  Value load(Value inputs, BlockArgument argument) {
    TensorType type = asTensorType(argument.getType());
    Type operandType = converter.convertType(
        UnrankedMemRefType::get(b.getI8Type(), Attribute()));
    Value address = LLVM::GEPOp::create(
        b, pointer, operandType, inputs,
        ArrayRef<LLVM::GEPArg>{static_cast<int32_t>(argument.getArgNumber())});
    Value descriptor = LLVM::LoadOp::create(b, operandType, address);
    BaseMemRefType bufferType = packedBufferOf(type);
    if (type.hasRank())
      descriptor =
          LLVM::LoadOp::create(b, converter.convertType(bufferType),
                               LLVM::ExtractValueOp::create(b, descriptor, 1));
    Value buffer = UnrealizedConversionCastOp::create(b, bufferType, descriptor)
                       .getResult(0);
    if (type != argument.getType())
      return memref::LoadOp::create(b, buffer, ValueRange());
    return bufferization::ToTensorOp::create(b, type, buffer, /*restrict=*/true,
                                             /*writable=*/false);
  }

  void handOver(Value frame, int64_t index, Value result) {
    b.setLoc(result.getLoc());
    TensorType type = asTensorType(result.getType());
    if (type != result.getType())
      result = tensor::FromElementsOp::create(b, type, result);
    Value buffer = bufferization::ToBufferOp::create(
        b, packedBufferOf(type), result, /*read_only=*/true);
    Type unranked = UnrankedMemRefType::get(type.getElementType(), Attribute());
    SmallVector<Value> operands{frame,
                                arith::ConstantIntOp::create(b, index, 64),
                                memref::CastOp::create(b, unranked, buffer)};
    func::FuncOp &callee = resultFunctions[unranked];
    if (!callee) {
      callee = func::FuncOp::create(
          b.getLoc(),
          (kResultSymbol + "." + printed(type.getElementType())).str(),
          b.getFunctionType(ValueRange(operands).getTypes(), {}));
      callee.setPrivate();
      symbols.insert(callee);
    }
    func::CallOp::create(b, callee, operands);
  }

  SymbolTable symbols;
  LLVMTypeConverter converter;
  ImplicitLocOpBuilder b;
  Type pointer;
  DenseMap<Type, func::FuncOp> resultFunctions;
};

class RuntimeCalls {
public:
  explicit RuntimeCalls(ModuleOp module)
      : symbols(module), b(module.getLoc(), module.getContext()) {}

  void redirect(LLVM::CallOp op) {
    StringRef callee = op.getCallee().value_or("");
    b.setInsertionPoint(op);
    LLVM::CallOp replacement;
    if (callee == "malloc")
      replacement = call("opforge_allocate", {frameOf(op), op.getOperand(0)},
                         op.getResult().getType());
    else if (callee == "free")
      replacement = call("opforge_release", {frameOf(op), op.getOperand(0)});
    else if (callee.starts_with(kResultSymbol))
      replacement = call(kResultSymbol, op.getArgOperands());
    else
      return;
    op->replaceAllUsesWith(replacement);
    op.erase();
  }

  void lower(cf::AssertOp op) {
    Block *before = op->getBlock();
    Block *after = before->splitBlock(op);
    Block *failed =
        b.createBlock(before->getParent(), before->getParent()->end());
    Value message = addText(describePlace(op.getLoc()) + ": " +
                            nameIn(op.getLoc()) + ": " + op.getMsg().str());
    call("opforge_fail", {frameOf(op), message});
    LLVM::ReturnOp::create(b, ValueRange());
    b.setInsertionPointToEnd(before);
    LLVM::CondBrOp::create(b, op.getArg(), after, failed);
    op.erase();
  }

private:
  static Value frameOf(Operation *op) {
    return op->getParentRegion()->getArgument(0);
  }

  LLVM::CallOp call(StringRef name, ValueRange operands,
                    Type result = nullptr) {
    auto callee = symbols.lookup<LLVM::LLVMFuncOp>(name);
    if (!callee) {
      OpBuilder detached(b.getContext());
      callee = LLVM::LLVMFuncOp::create(
          detached, b.getLoc(), name,
          LLVM::LLVMFunctionType::get(result ? result
                                             : b.getType<LLVM::LLVMVoidType>(),
                                      llvm::to_vector(operands.getTypes())));
      // As from malloc, which lets loops be vectorised without overlap tests.
      if (result)
        callee.setResultAttr(0, LLVM::LLVMDialect::getNoAliasAttrName(),
                             b.getUnitAttr());
      symbols.insert(callee);
    }
    return LLVM::CallOp::create(b, callee, operands);
  }

  Value addText(const std::string &text) {
    LLVM::GlobalOp &global = texts[text];
    if (!global) {
      OpBuilder detached(b.getContext());
      global = LLVM::GlobalOp::create(
          detached, b.getLoc(),
          LLVM::LLVMArrayType::get(b.getI8Type(), text.size() + 1),
          /*isConstant=*/true, LLVM::Linkage::Internal,
          fmt::format("message{}", texts.size()), b.getStringAttr(text + '\0'));
      symbols.insert(global);
    }
    return LLVM::AddressOfOp::create(b, global);
  }

  SymbolTable symbols;
  ImplicitLocOpBuilder b;
  llvm::StringMap<LLVM::GlobalOp> texts;
};

} // namespace

void passOperandsThroughFrame(ModuleOp module) {
  OperandPassing passing(module);
  for (func::FuncOp function : llvm::to_vector(module.getOps<func::FuncOp>()))
    passing.rewrite(function);
}

void callRuntime(ModuleOp module) {
  SmallVector<Operation *> ops;
  module.walk([&](Operation *op) {
    if (isa<LLVM::CallOp, cf::AssertOp>(op))
      ops.push_back(op);
  });
  RuntimeCalls calls(module);
  // Backwards, so that splitting a block moves each op once.
  for (Operation *op : llvm::reverse(ops)) {
    if (auto call = dyn_cast<LLVM::CallOp>(op))
      calls.redirect(call);
    else
      calls.lower(cast<cf::AssertOp>(op));
  }
}

} // namespace opforge::npu
