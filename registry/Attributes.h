// An operator's compile-time parameters, by name.

#ifndef OPFORGE_REGISTRY_ATTRIBUTES_H
#define OPFORGE_REGISTRY_ATTRIBUTES_H

#include "opforge/registry/Scalar.h"

#include <map>
#include <string>
#include <variant>
#include <vector>

namespace opforge {

using Ints = std::vector<int64_t>;
using Floats = std::vector<double>;
using AttrValue = std::variant<bool, Scalar, std::string, Ints, Floats, DType>;

/// `Number` is an integer or a float. `Type` is an element type, or CANN's code
/// for one.
enum class AttrKind : uint8_t { Bool, Int, Number, String, Ints, Floats, Type };

/// The element type that a value of kind `Type` names.
std::optional<DType> asDType(const AttrValue &value);

bool hasKind(const AttrValue &value, AttrKind kind);
std::string_view toString(AttrKind kind);
std::string toString(const AttrValue &value);

class Attributes {
public:
  using Map = std::map<std::string, AttrValue, std::less<>>;

  Attributes() = default;
  Attributes(std::initializer_list<Map::value_type> values) : values(values) {}

  void set(std::string name, AttrValue value) {
    values.insert_or_assign(std::move(name), std::move(value));
  }
  /// Null if absent.
  const AttrValue *find(std::string_view name) const;
  const Map &entries() const { return values; }

private:
  Map values;
};

/// `{mode = "edge", pad = [1, 2]}`.
std::string toString(const Attributes &attributes);

} // namespace opforge

#endif // OPFORGE_REGISTRY_ATTRIBUTES_H
