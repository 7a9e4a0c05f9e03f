// One use of an operator, as its rules see it.

#ifndef OPFORGE_REGISTRY_OPCONTEXT_H
#define OPFORGE_REGISTRY_OPCONTEXT_H

#include "opforge/registry/OpDef.h"

namespace opforge {

/// A view: the definition, inputs and attributes must outlive it. Rules get one
/// only after the inputs and attributes have been checked against the
/// definition.
class OpContext {
public:
  OpContext(const OpDef &def, std::span<const TensorDesc> inputs,
            const Attributes &attributes)
      : def(def), inputs(inputs), attributes(attributes) {}

  const OpDef &getDef() const { return def; }
  std::span<const TensorDesc> getInputs() const { return inputs; }
  const Attributes &getAttributes() const { return attributes; }

  bool hasInput(size_t index) const { return index < inputs.size(); }
  /// These require `hasInput`.
  const TensorDesc &input(size_t index) const;
  DType dtype(size_t index) const { return input(index).dtype; }
  const Shape &shape(size_t index) const { return input(index).shape; }
  /// "x", or "x[2]" for one of a variadic input.
  std::string inputName(size_t index) const;

  /// The elements of an input declared with `valueInput`, flat. Those that are
  /// not known yet are unknown dims. Nothing if their number is unknown or
  /// above kMaxTrackedValues.
  std::optional<std::vector<Dim>> values(size_t index) const;
  /// The same, only if all of them are constant, as they are for a tiling rule.
  std::optional<Ints> constants(size_t index) const;
  /// The same for a float input.
  std::optional<Floats> floatConstants(size_t index) const;

  /// Whether the attribute was given or has a default. The getters require it.
  bool hasAttr(std::string_view name) const {
    return findAttr(name) != nullptr;
  }
  bool getBool(std::string_view name) const { return get<bool>(name); }
  int64_t getInt(std::string_view name) const {
    return std::get<int64_t>(get<Scalar>(name));
  }
  const Scalar &getNumber(std::string_view name) const {
    return get<Scalar>(name);
  }
  const std::string &getString(std::string_view name) const {
    return get<std::string>(name);
  }
  const Ints &getInts(std::string_view name) const { return get<Ints>(name); }

  const Floats &getFloats(std::string_view name) const {
    return get<Floats>(name);
  }
  DType getDType(std::string_view name) const {
    return asDType(getAttr(name)).value();
  }

private:
  const AttrValue *findAttr(std::string_view name) const;
  const AttrValue &getAttr(std::string_view name) const;

  template <typename T>
  const T &get(std::string_view name) const {
    return std::get<T>(getAttr(name));
  }

  const OpDef &def;
  std::span<const TensorDesc> inputs;
  const Attributes &attributes;
};

/// `PadV3(x: f32[2], paddings: i32[2] = {1, 1}) {mode = "edge"}`.
std::string toString(const OpContext &op);

} // namespace opforge

#endif // OPFORGE_REGISTRY_OPCONTEXT_H
