#include "opforge/registry/Element.h"

#include "opforge/registry/element/Builder.h"

namespace opforge {

using enum Primitive;

static Element record(Primitive primitive, auto... given) {
  std::array operands{given...};
  return ElementBuilder::of(operands).apply(primitive, operands);
}

Element Element::like(const Scalar &number) const {
  return ElementBuilder::of({this, 1}).constant(number, type);
}

Element Element::refuse(Error error) const {
  ElementBuilder::of({this, 1}).fail(std::move(error));
  return *this;
}

Element operator+(Element a, Element b) { return record(Add, a, b); }
Element operator-(Element a, Element b) { return record(Sub, a, b); }
Element operator*(Element a, Element b) { return record(Mul, a, b); }
Element operator/(Element a, Element b) { return record(Div, a, b); }
Element operator%(Element a, Element b) { return record(Mod, a, b); }
Element floorDiv(Element a, Element b) { return record(FloorDiv, a, b); }
Element floorMod(Element a, Element b) { return record(FloorMod, a, b); }
Element max(Element a, Element b) { return record(Maximum, a, b); }
Element min(Element a, Element b) { return record(Minimum, a, b); }
Element operator==(Element a, Element b) { return record(Equal, a, b); }
Element operator!=(Element a, Element b) { return record(NotEqual, a, b); }
Element operator<(Element a, Element b) { return record(Less, a, b); }
Element operator<=(Element a, Element b) { return record(LessEqual, a, b); }
Element operator&&(Element a, Element b) { return record(And, a, b); }
Element operator||(Element a, Element b) { return record(Or, a, b); }
Element operator-(Element x) { return record(Neg, x); }
Element operator!(Element x) { return record(Not, x); }
Element abs(Element x) { return record(Abs, x); }
Element sign(Element x) { return record(Sign, x); }
Element sqrt(Element x) { return record(Sqrt, x); }
Element rsqrt(Element x) { return record(Rsqrt, x); }
Element exp(Element x) { return record(Exp, x); }
Element log(Element x) { return record(Log, x); }
Element sin(Element x) { return record(Sin, x); }
Element cos(Element x) { return record(Cos, x); }
Element tanh(Element x) { return record(Tanh, x); }
Element erf(Element x) { return record(Erf, x); }
Element floor(Element x) { return record(Floor, x); }
Element ceil(Element x) { return record(Ceil, x); }
Element round(Element x) { return record(Round, x); }

Element pow(Element base, Element exponent) {
  return record(Pow, base, exponent);
}

Element clip(Element x, Element least, Element most) {
  return record(Clip, x, least, most);
}

Element select(Element condition, Element then, Element otherwise) {
  return record(Select, condition, then, otherwise);
}

Element cast(Element x, DType dtype) {
  return ElementBuilder::of({&x, 1}).convert(x, dtype);
}

} // namespace opforge
