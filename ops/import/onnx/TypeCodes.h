// ONNX's numbers for element types. Debian's headers predate the narrow ones.

#ifndef OPFORGE_OPS_IMPORT_ONNX_TYPECODES_H
#define OPFORGE_OPS_IMPORT_ONNX_TYPECODES_H

#include "opforge/registry/DType.h"

#include <optional>
#include <string>

namespace opforge::npu::importer {

/// Nothing for a type that we lack.
std::optional<DType> fromTypeCode(int64_t code);
int toTypeCode(DType dtype);
/// "the type string", or "the type 99".
std::string describeTypeCode(int64_t code);

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_TYPECODES_H
