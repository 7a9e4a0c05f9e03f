// The vocabulary, as `--json` prints it. Whatever is unknown is null.

#ifndef OPFORGE_TOOLS_REPORT_JSON_H
#define OPFORGE_TOOLS_REPORT_JSON_H

#include "opforge/registry/Attributes.h"
#include "opforge/registry/TensorDesc.h"

#include <llvm/Support/JSON.h>

namespace opforge::tools {

namespace json = llvm::json;

json::Value toJson(DType dtype);
json::Value toJson(Dim dim);
json::Value toJson(const Shape &shape);
json::Value toJson(const Layout &layout);
/// "dtype" and the storage "shape"; for a blocked tensor, also "layout" and
/// "origin_shape".
json::Object toJson(const TensorDesc &tensor);
json::Value toJson(const AttrValue &value);
json::Value toJson(const Attributes &attributes);

/// One line on standard output.
void printJson(const json::Value &value);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_REPORT_JSON_H
