// Operators that say only what they compute.

#include "opforge/infershape/Composer.h"
#include "opforge/registry/Plugin.h"

using namespace opforge;

namespace {

// x + sin(alpha * x)^2 / alpha
Element snake(Element x, const OpContext &op) {
  Element alpha = op.getNumber("alpha");
  Element wave = sin(alpha * x);
  return x + wave * wave / alpha;
}

std::vector<Element> butterfly(Element a, Element b) {
  Element sum = a + b;
  return {sum, (a - b) * sum + 3, b};
}

// y = x - mean(x), along the last axis.
Status centre(Composer &op) {
  TensorRef x = op.widen(op.operand("x"));
  op.addOutput(op.cast(x - op.reduce("ReduceMean", x, {-1}), op.dtype(0)));
  return {};
}

// Two kernels: a product, and then a pad of it as a vector.
Status framedSquare(Composer &op) {
  TensorRef x = op.operand("x");
  TensorRef flat =
      op.apply("Reshape", {x * x * 2, op.list({x.shape().numElements()})});
  op.addOutput(op.apply("PadV3", {flat, op.list({2, 1})},
                        {{"mode", std::string("reflect")}}));
  return {};
}

} // namespace

OPFORGE_PLUGIN(registry) {
  registry.define("Snake")
      .input("x", DTypeSet::floats())
      .output("y")
      .optionalAttr("alpha", AttrKind::Number, Scalar(1.0))
      .elementwise(snake);
  registry.define("Butterfly")
      .input("a", DTypeSet::arithmetic())
      .input("b", DTypeSet::arithmetic())
      .output("sum")
      .output("product")
      .output("same")
      .elementwise(butterfly);
  registry.define("Centre")
      .input("x", DTypeSet::floats())
      .output("y")
      .decompose(centre);
  registry.define("FramedSquare")
      .input("x", DTypeSet::arithmetic())
      .output("y")
      .decompose(framedSquare);
}
