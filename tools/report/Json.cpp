#include "opforge/tools/report/Json.h"

#include "opforge/registry/symbolic/Expr.h"

namespace opforge::tools {

json::Value toJson(DType dtype) { return std::string(toString(dtype)); }

json::Value toJson(Dim dim) {
  if (dim.isConstant())
    return dim.value();
  // A symbol for something lost would mean nothing to the reader.
  bool isOverInputs = dim.isSymbolic() &&
                      detail::summaryOf(dim).leastKnown < SymbolKind::Opaque;
  return isOverInputs ? json::Value(toString(dim)) : nullptr;
}

json::Value toJson(const Shape &shape) {
  if (!shape.hasRank())
    return nullptr;
  return json::Array(
      llvm::map_range(shape.dims(), [](Dim dim) { return toJson(dim); }));
}

json::Value toJson(const Layout &layout) {
  return json::Object{
      {"format", std::string(toString(layout.storage))},
      {"origin_format", std::string(toString(layout.origin))},
      {"c0", isBlocked(layout.storage) ? json::Value(layout.c0) : nullptr},
      {"groups", layout.groups}};
}

json::Object toJson(const TensorDesc &tensor) {
  json::Object object{{"dtype", toJson(tensor.dtype)},
                      {"shape", toJson(tensor.storageShape())}};
  if (tensor.blocking) {
    object["layout"] = toJson(tensor.blocking->layout);
    object["origin_shape"] = toJson(tensor.shape);
  }
  return object;
}

json::Value toJson(const AttrValue &value) {
  auto asIs = [](const auto &plain) { return json::Value(plain); };
  return std::visit(
      llvm::makeVisitor(
          asIs, [](DType dtype) { return toJson(dtype); },
          [&](const Scalar &number) { return std::visit(asIs, number); }),
      value);
}

json::Value toJson(const Attributes &attributes) {
  json::Object object;
  for (const auto &[name, value] : attributes.entries())
    object[name] = toJson(value);
  return object;
}

void printJson(const json::Value &value) { llvm::outs() << value << "\n"; }

} // namespace opforge::tools
