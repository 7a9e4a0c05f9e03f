#include "opforge/registry/DType.h"

#include "opforge/registry/support/Text.h"

#include <array>

namespace opforge {
namespace {

struct DTypeInfo {
  std::string_view name;
  DTypeKind kind;
  int storageBits;
};

// In the order of the enum.
constexpr std::array<DTypeInfo, kNumDTypes> kDTypes{{
    {"i1", DTypeKind::Bool, 8},
    {"i4", DTypeKind::Signed, 4},
    {"i8", DTypeKind::Signed, 8},
    {"i16", DTypeKind::Signed, 16},
    {"i32", DTypeKind::Signed, 32},
    {"i64", DTypeKind::Signed, 64},
    {"ui4", DTypeKind::Unsigned, 4},
    {"ui8", DTypeKind::Unsigned, 8},
    {"ui16", DTypeKind::Unsigned, 16},
    {"ui32", DTypeKind::Unsigned, 32},
    {"ui64", DTypeKind::Unsigned, 64},
    {"f4E2M1FN", DTypeKind::Float, 4},
    {"f8E4M3FN", DTypeKind::Float, 8},
    {"f8E5M2", DTypeKind::Float, 8},
    {"f16", DTypeKind::Float, 16},
    {"bf16", DTypeKind::Float, 16},
    {"f32", DTypeKind::Float, 32},
    {"f64", DTypeKind::Float, 64},
    {"complex<f32>", DTypeKind::Complex, 64},
}};

const DTypeInfo &infoOf(DType dtype) {
  return kDTypes[static_cast<size_t>(dtype)];
}

} // namespace

DTypeKind kindOf(DType dtype) { return infoOf(dtype).kind; }

int storageBits(DType dtype) { return infoOf(dtype).storageBits; }

std::string_view toString(DType dtype) { return infoOf(dtype).name; }

std::optional<DType> parseDType(std::string_view name) {
  for (int index = 0; index < kNumDTypes; ++index)
    if (kDTypes[index].name == name)
      return static_cast<DType>(index);
  return std::nullopt;
}

std::vector<DType> DTypeSet::members() const {
  std::vector<DType> dtypes;
  for (int index = 0; index < kNumDTypes; ++index)
    if (contains(static_cast<DType>(index)))
      dtypes.push_back(static_cast<DType>(index));
  return dtypes;
}

std::string toString(DTypeSet set) {
  std::vector<DType> present = set.members();
  std::vector<DType> absent = (DTypeSet::all() - set).members();
  if (absent.empty())
    return "any type";
  if (absent.size() < present.size())
    return "any type but " + listAlternatives(absent);
  return listAlternatives(present);
}

} // namespace opforge
