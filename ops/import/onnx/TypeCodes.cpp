#include "opforge/ops/import/onnx/TypeCodes.h"

#include <algorithm>
#include <array>

namespace opforge::npu::importer {
namespace {

struct TypeCode {
  std::string_view name;
  std::optional<DType> dtype;
};

/// By code.
constexpr auto kTypeCodes = std::to_array<TypeCode>({
    {"undefined"},
    {"float", DType::F32},
    {"uint8", DType::UI8},
    {"int8", DType::I8},
    {"uint16", DType::UI16},
    {"int16", DType::I16},
    {"int32", DType::I32},
    {"int64", DType::I64},
    {"string"},
    {"bool", DType::I1},
    {"float16", DType::F16},
    {"double", DType::F64},
    {"uint32", DType::UI32},
    {"uint64", DType::UI64},
    {"complex64", DType::ComplexF32},
    {"complex128"},
    {"bfloat16", DType::BF16},
    {"float8e4m3fn", DType::F8E4M3FN},
    {"float8e4m3fnuz"},
    {"float8e5m2", DType::F8E5M2},
    {"float8e5m2fnuz"},
    {"uint4", DType::UI4},
    {"int4", DType::I4},
    {"float4e2m1", DType::F4E2M1FN},
    {"float8e8m0"},
    {"uint2"},
    {"int2"},
});

bool isListed(int64_t code) {
  return code >= 0 && code < std::ssize(kTypeCodes);
}

} // namespace

std::optional<DType> fromTypeCode(int64_t code) {
  return isListed(code) ? kTypeCodes[code].dtype : std::nullopt;
}

int toTypeCode(DType dtype) {
  return std::ranges::find(kTypeCodes, std::optional(dtype), &TypeCode::dtype) -
         kTypeCodes.begin();
}

std::string describeTypeCode(int64_t code) {
  return "the type " + (isListed(code) ? std::string(kTypeCodes[code].name)
                                       : std::to_string(code));
}

} // namespace opforge::npu::importer
