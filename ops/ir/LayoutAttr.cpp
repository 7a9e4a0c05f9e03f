// The syntax and verification of #npu.layout.

#include "opforge/ops/ir/Types.h"

#include <mlir/IR/DialectImplementation.h>

using namespace mlir;

namespace opforge::npu {
namespace {

ParseResult parseFormatName(AsmParser &parser, NamedFormat &format) {
  SMLoc loc = parser.getCurrentLocation();
  std::string name;
  if (parser.parseKeywordOrString(&name))
    return failure();
  Result<NamedFormat> parsed = parseFormat(name);
  if (!parsed.ok())
    return parser.emitError(loc, parsed.error().message);
  format = *parsed;
  return success();
}

/// `key = integer,` if it is there.
ParseResult parseOptionalField(AsmParser &parser, StringRef key,
                               int64_t &value) {
  return failure(succeeded(parser.parseOptionalKeyword(key)) &&
                 (parser.parseEqual() || parser.parseInteger(value) ||
                  parser.parseComma()));
}

ParseResult parseSizes(AsmParser &parser, Ints &sizes) {
  return parser.parseCommaSeparatedList(
      AsmParser::Delimiter::Square, [&]() -> ParseResult {
        int64_t &size = sizes.emplace_back(Shape::kUnknownDim);
        return succeeded(parser.parseOptionalQuestion())
                   ? success()
                   : parser.parseInteger(size);
      });
}

} // namespace

Attribute LayoutAttr::parse(AsmParser &parser, Type) {
  SMLoc loc = parser.getCurrentLocation();
  NamedFormat storage{};
  if (parser.parseLess() || parseFormatName(parser, storage) ||
      parser.parseComma())
    return {};
  int64_t c0 = storage.c0.value_or(0);
  if (!storage.c0 && (parser.parseKeyword("c0") || parser.parseEqual() ||
                      parser.parseInteger(c0) || parser.parseComma()))
    return {};
  int64_t groups = 1;
  NamedFormat origin{};
  Ints sizes;
  if (parseOptionalField(parser, "groups", groups) ||
      parser.parseKeyword("origin") || parser.parseEqual() ||
      parseFormatName(parser, origin) || parseSizes(parser, sizes) ||
      parser.parseGreater())
    return {};
  return parser.getChecked<LayoutAttr>(loc, parser.getContext(), storage.format,
                                       c0, groups, origin.format,
                                       ArrayRef(sizes));
}

void LayoutAttr::print(AsmPrinter &printer) const {
  std::string groups =
      getGroups() == 1 ? "" : fmt::format("groups = {}, ", getGroups());
  printer.getStream() << fmt::format("<{}, c0 = {}, {}origin = {} {}>",
                                     getFormat(), getC0(), groups,
                                     getOriginFormat(), getOrigin());
}

LogicalResult LayoutAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 Format format, int64_t c0, int64_t groups,
                                 Format originFormat,
                                 ArrayRef<int64_t> originSizes) {
  if (!isBlocked(format))
    return emitError() << fmt::format(
               "the layout's format is {}, expected a blocked one: a plain "
               "tensor has no encoding",
               format);
  Result<Placement> placement =
      place(Shape::fromSizes(originSizes), {originFormat, format, c0, groups});
  return placement.ok()
             ? success()
             : emitError() << "invalid layout: " << placement.error().message;
}

LogicalResult
LayoutAttr::verifyEncoding(ArrayRef<int64_t> shape, Type elementType,
                           function_ref<InFlightDiagnostic()> emitError) const {
  // Upstream's parser asks even after it has reported a bad element type.
  if (!elementType)
    return failure();
  Result<Shape> origin =
      completeOrigin(getOrigin(), getLayout(),
                     toShape(RankedTensorType::get(shape, elementType)));
  return origin.ok() ? success()
                     : emitError() << "the tensor does not fit its layout: "
                                   << origin.error().message;
}

} // namespace opforge::npu
