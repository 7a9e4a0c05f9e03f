// The syntax and the folder of npu.cast.

#include "opforge/ops/Ops.h"

using namespace mlir;

namespace opforge::npu {

ParseResult CastOp::parse(OpAsmParser &parser, OperationState &result) {
  OpAsmParser::UnresolvedOperand x;
  Type element;
  Type from;
  Type to;
  if (parser.parseOperand(x) || parser.parseKeywordType("to", element) ||
      parser.parseOptionalAttrDict(result.attributes) ||
      parser.parseColonType(from) || parser.parseArrow() ||
      parser.parseType(to))
    return failure();
  result.getOrAddProperties<Properties>().dst_type = TypeAttr::get(element);
  result.addTypes(to);
  return parser.resolveOperand(x, from, result.operands);
}

void CastOp::print(OpAsmPrinter &printer) {
  // The op has been verified, so this is `dst_type` even where that is a code.
  printer << ' ' << getX() << " to " << getY().getType().getElementType();
  printer.printOptionalAttrDict((*this)->getAttrs(), {getDstTypeAttrName()});
  printer << " : " << getX().getType() << " -> " << getY().getType();
}

OpFoldResult CastOp::fold(FoldAdaptor) {
  return getX().getType() == getY().getType() ? getX() : OpFoldResult();
}

} // namespace opforge::npu
