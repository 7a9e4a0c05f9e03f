#include "opforge/kernels/Builtins.h"
#include "opforge/ops/Ops.h"
#include "opforge/ops/ir/ConstantFolding.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/IR/DialectImplementation.h>
#include <mlir/IR/TypeUtilities.h>
#include <mlir/Transforms/InliningUtils.h>

#include "opforge/ops/Dialect.cpp.inc"

#include "opforge/ops/Interfaces.cpp.inc"

// The dialect parses and prints its attributes in LaunchOps.cpp.
#pragma GCC diagnostic ignored "-Wunused-function"
#define GET_ATTRDEF_CLASSES
#include "opforge/ops/Attrs.cpp.inc"

using namespace mlir;

namespace opforge::npu {
namespace {

struct NpuInlinerInterface : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
};

} // namespace

void NpuDialect::initialize() {
  registerOperators();
  registerLaunchOps();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "opforge/ops/Attrs.cpp.inc"
      >();
  addInterfaces<ConstantFolder, NpuInlinerInterface>();
  registerBuiltinOps(registry);
}

Operation *NpuDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                           Type type, Location loc) {
  auto elements = dyn_cast<ElementsAttr>(value);
  if (!elements || elements.getType() != type)
    return nullptr;
  Type element = elements.getElementType();
  if (isa<IntegerType>(element) && !element.isSignlessInteger())
    return ConstantOp::create(builder, loc, type, elements);
  return arith::ConstantOp::create(builder, loc, elements);
}

} // namespace opforge::npu
