// The operators that work on the bits of elements.

#include "opforge/infershape/ops/Families.h"
#include "opforge/registry/element/Builder.h"

namespace opforge {
namespace {

constexpr DTypeSet kUnsignedWords{DType::UI8, DType::UI16, DType::UI32,
                                  DType::UI64};
constexpr DTypeSet kIntegerWords =
    kUnsignedWords | DTypeSet{DType::I8, DType::I16, DType::I32, DType::I64};

template <Primitive kPrimitive>
Element combineBits(Element a, Element b) {
  std::array operands{a, b};
  return ElementBuilder::of(operands).apply(kPrimitive, operands);
}

/// In two's complement, ~x = -x - 1.
Element invertBits(Element x) { return -x - 1; }

Status inferBitcast(InferContext &ctx) {
  DType from = ctx.dtype(kX);
  DType to = ctx.getDType("type");
  if (storageBits(to) != storageBits(from))
    return makeError("'type' is {}, of {} bits, expected {} bits as in {}", to,
                     storageBits(to), storageBits(from), from);
  ctx.addOutput(to, ctx.shape(kX));
  return {};
}

} // namespace

void registerBitwiseShapes(Registry &registry) {
  auto define = [&](const char *name, const char *summary, DTypeSet dtypes,
                    Element (*formula)(Element, Element)) -> OpDef & {
    return registry.define(name)
        .summary(fmt::format("{}, with NumPy broadcasting", summary))
        .input("x1", dtypes)
        .input("x2", dtypes)
        .output("y")
        .elementwise(formula);
  };
  define("BitwiseAnd", "The bits that are set in both", kIntegerWords,
         combineBits<Primitive::BitAnd>);
  define("BitwiseOr", "The bits that are set in either", kIntegerWords,
         combineBits<Primitive::BitOr>);
  define("BitwiseXor", "The bits that are set in just one", kIntegerWords,
         combineBits<Primitive::BitXor>);
  constexpr const char *kFarShift = "A shift by the width or more gives 0.";
  define("LeftShift", "Shifts x1 left by x2 bits", kUnsignedWords,
         combineBits<Primitive::ShiftLeft>)
      .description(kFarShift);
  define("RightShift", "Shifts x1 right by x2 bits", kUnsignedWords,
         combineBits<Primitive::ShiftRight>)
      .description(kFarShift);
  registry.define("BitwiseNot")
      .summary("Inverts each bit")
      .input("x", kIntegerWords)
      .output("y")
      .elementwise(invertBits);
  registry.define("Bitcast")
      .summary("The same bits as another type of the same width")
      .input("x", DTypeSet::all())
      .output("y")
      .requiredAttr("type", AttrKind::Type)
      .inferShape(inferBitcast);
}

} // namespace opforge
