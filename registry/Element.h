// Formulas: what an elementwise operator makes of one element of each input.
//
//   Element softsign(Element x) { return x / (1 + abs(x)); }
//
// A formula is not run on data. It records a program of primitives, which
// inference and every back end then read.

#ifndef OPFORGE_REGISTRY_ELEMENT_H
#define OPFORGE_REGISTRY_ELEMENT_H

#include "opforge/registry/Scalar.h"

#include <functional>
#include <span>
#include <tuple>

namespace opforge {

class ElementBuilder;
class OpContext;

/// One element in a formula, or a literal, which takes the type of the element
/// that it meets. Operands have one type. f16 and bf16 compute in f32, and are
/// rounded once, at the end. Integers wrap. Each function does what the
/// built-in operator of its name does.
class Element {
public:
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  Element(Number number) {
    if constexpr (std::is_floating_point_v<Number>)
      literal = static_cast<double>(number);
    else
      literal = static_cast<int64_t>(number);
  }
  Element(Scalar number) : literal(number) {}

  /// These three are not for a literal.
  DType dtype() const { return type; }
  /// `number` in this element's type.
  Element like(const Scalar &number) const;
  /// Makes this use of the operator an error. Gives the element back.
  Element refuse(Error error) const;

  friend Element operator+(Element a, Element b);
  friend Element operator-(Element a, Element b);
  friend Element operator*(Element a, Element b);
  /// Integers truncate. Dividing one by zero fails the launch.
  friend Element operator/(Element a, Element b);
  /// With the dividend's sign.
  friend Element operator%(Element a, Element b);
  friend Element operator-(Element x);
  friend Element floorDiv(Element a, Element b);
  friend Element floorMod(Element a, Element b);
  friend Element pow(Element base, Element exponent);
  friend Element max(Element a, Element b);
  friend Element min(Element a, Element b);
  friend Element clip(Element x, Element least, Element most);
  friend Element abs(Element x);
  friend Element sign(Element x);

  friend Element sqrt(Element x);
  friend Element rsqrt(Element x);
  friend Element exp(Element x);
  friend Element log(Element x);
  friend Element sin(Element x);
  friend Element cos(Element x);
  friend Element tanh(Element x);
  friend Element erf(Element x);
  friend Element floor(Element x);
  friend Element ceil(Element x);
  /// Halves go to even.
  friend Element round(Element x);

  // These give an i1.
  friend Element operator==(Element a, Element b);
  friend Element operator!=(Element a, Element b);
  friend Element operator<(Element a, Element b);
  friend Element operator<=(Element a, Element b);
  friend Element operator>(Element a, Element b) { return b < a; }
  friend Element operator>=(Element a, Element b) { return b <= a; }
  friend Element operator&&(Element a, Element b);
  friend Element operator||(Element a, Element b);
  friend Element operator!(Element x);

  /// Both choices are computed, and one at least is not a literal.
  friend Element select(Element condition, Element then, Element otherwise);
  friend Element cast(Element x, DType dtype);

private:
  friend class ElementBuilder;
  Element(ElementBuilder &builder, size_t value, DType type)
      : builder(&builder), value(value), type(type) {}

  /// Null for a literal.
  ElementBuilder *builder = nullptr;
  size_t value = 0;
  DType type = DType::F32;
  Scalar literal;
};

/// A function with an `Element` for each input of its operator, and then, if it
/// reads attributes, a `const OpContext &`. It returns an `Element`, or a
/// vector with one for each output.
class Formula {
public:
  Formula() = default;
  template <typename Function>
    requires(!std::is_same_v<Function, Formula>)
  Formula(Function function) {
    adopt(std::function(std::move(function)));
  }

  explicit operator bool() const { return call != nullptr; }
  size_t numInputs() const { return inputCount; }
  std::vector<Element> operator()(std::span<const Element> inputs,
                                  const OpContext &op) const {
    return call(inputs, op);
  }

private:
  template <typename Parameter>
  static constexpr bool kIsElement =
      std::is_same_v<std::decay_t<Parameter>, Element>;

  template <typename Parameter>
  static Parameter argument(size_t index, std::span<const Element> inputs,
                            const OpContext *op) {
    if constexpr (kIsElement<Parameter>)
      return inputs[index];
    else
      return *op;
  }

  template <typename Results, typename... Parameters>
  void adopt(std::function<Results(Parameters...)> function) {
    inputCount = (size_t{kIsElement<Parameters>} + ...);
    call = [function = std::move(function)](std::span<const Element> inputs,
                                            const OpContext &op) {
      size_t next = 0;
      // Braces evaluate their items in order.
      std::tuple<Parameters...> arguments{
          argument<Parameters>(next++, inputs, &op)...};
      return std::vector<Element>{std::apply(function, arguments)};
    };
  }

  size_t inputCount = 0;
  std::function<std::vector<Element>(std::span<const Element>,
                                     const OpContext &)>
      call;
};

} // namespace opforge

#endif // OPFORGE_REGISTRY_ELEMENT_H
