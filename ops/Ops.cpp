#include "opforge/ops/Ops.h"

#include <mlir/IR/Builders.h>

/// An op's inherent attributes are its properties, once it exists.
template <typename Op>
static mlir::DictionaryAttr withProperties(mlir::MLIRContext *context,
                                           mlir::DictionaryAttr attributes,
                                           mlir::OpaqueProperties properties) {
  mlir::NamedAttrList all(attributes);
  if constexpr (Op::hasProperties()) {
    if (properties)
      Op::populateInherentAttrs(
          context, *properties.as<typename Op::Properties *>(), all);
  }
  return all.getDictionary(context);
}

#define GET_OP_CLASSES
#include "opforge/ops/Ops.cpp.inc"

void opforge::npu::NpuDialect::registerOperators() {
  addOperations<
#define GET_OP_LIST
#include "opforge/ops/Ops.cpp.inc"
      >();
}
