#include "opforge/ops/ir/LaunchOps.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/DialectImplementation.h>

#define GET_ATTRDEF_CLASSES
#include "opforge/ops/LaunchAttrs.cpp.inc"

#define GET_OP_CLASSES
#include "opforge/ops/LaunchOps.cpp.inc"

using namespace mlir;

namespace opforge::npu {

void NpuDialect::registerLaunchOps() {
  addOperations<
#define GET_OP_LIST
#include "opforge/ops/LaunchOps.cpp.inc"
      >();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "opforge/ops/LaunchAttrs.cpp.inc"
      >();
}

// The generated parser of this file knows its attributes, and hands any other
// back.
Attribute NpuDialect::parseAttribute(DialectAsmParser &parser,
                                     Type type) const {
  SMLoc place = parser.getCurrentLocation();
  StringRef mnemonic;
  Attribute attr;
  if (generatedAttributeParser(parser, &mnemonic, type, attr).has_value())
    return attr;
  if (mnemonic == LayoutAttr::getMnemonic())
    return LayoutAttr::parse(parser, type);
  parser.emitError(place) << "unknown attribute '" << mnemonic
                          << "' of the npu dialect, expected 'layout'";
  return {};
}

void NpuDialect::printAttribute(Attribute attr,
                                DialectAsmPrinter &printer) const {
  if (succeeded(generatedAttributePrinter(attr, printer)))
    return;
  printer << LayoutAttr::getMnemonic();
  cast<LayoutAttr>(attr).print(printer);
}

} // namespace opforge::npu
