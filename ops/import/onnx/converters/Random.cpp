// The random operators. A draw is a hash of a seed, any loop's iteration and
// the element's position, so it is a formula like any other, and every run
// gives the same.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Term.h"
#include "opforge/ops/ir/Names.h"

#include <llvm/Support/xxhash.h>

#include <bit>
#include <numbers>

namespace opforge::npu::importer {
namespace {

/// The draws of one node.
class Draws {
public:
  /// Without a seed, the node's name sets it apart. Each of its ops bears that.
  Draws(Node &node, Tensor shape)
      : node(node), shape(std::move(shape)),
        seed(node.hasAttr("seed")
                 ? std::bit_cast<uint64_t>(node.getFloat("seed"))
                 : llvm::xxh3_64bits(nameOf(node.scalar(0).value))) {}

  /// Uniform in [0, 1), in steps that `real`, which is f32 or f64, holds. Each
  /// call gives others.
  Term uniform(DType real) {
    int bits = real == DType::F64 ? 53 : 24;
    Tensor count = node.op("ReduceProd", {shape, node.ints(0)});
    Term positions(node, node.reshape(node.countTo(count), shape));
    seed = llvm::xxh3_64bits(std::to_string(seed));
    Term start(node, node.scalar(seed, DType::UI64));
    for (const Tensor &iteration : node.iterations())
      start = splitMix(start, {node, iteration});
    return splitMix(start, positions).apply("RightShift", 64 - bits).to(real) *
           std::ldexp(1.0, -bits);
  }

  /// With mean 0 and variance 1, by the Box-Muller transform.
  Term normal(DType real) {
    Term radius = ((uniform(real) * -1 + 1).apply("Log") * -2).apply("Sqrt");
    return radius * (uniform(real) * (2 * std::numbers::pi)).apply("Cos");
  }

private:
  /// What the generator SplitMix64 gives that many steps after `start`.
  static Term splitMix(const Term &start, const Term &steps) {
    auto stir = [](const Term &z, int places) {
      return z.apply("BitwiseXor", z.apply("RightShift", places));
    };
    Term z = steps.to(DType::UI64) * uint64_t{0x9E3779B97F4A7C15} + start;
    z = stir(z, 30) * uint64_t{0xBF58476D1CE4E5B9};
    return stir(stir(z, 27) * uint64_t{0x94D049BB133111EB}, 31);
  }

  Node &node;
  Tensor shape;
  uint64_t seed;
};

/// RandomNormal, RandomUniform, and the two that are like an input.
Status convertRandom(Node &node) {
  bool isLike = node.type().ends_with("Like");
  DType dtype =
      node.getDType("dtype", isLike ? node.input(0).dtype() : DType::F32);
  if (!DTypeSet::floats().contains(dtype))
    return makeError("its result would be {}, expected {}", dtype,
                     DTypeSet::floats());
  Ints sizes = isLike ? Ints() : node.getInts("shape");
  if (llvm::any_of(sizes, [](int64_t size) { return size < 0; }))
    return makeError("'shape' is {}, expected no negative size", sizes);
  Tensor shape = isLike ? node.shapeOf(node.input(0)) : node.ints(sizes);
  OPFORGE_TRY(node.getStatus());
  Draws draws(node, shape);
  if (node.type().starts_with("RandomNormal")) {
    Term y = draws.normal(accumulatorOf(dtype)) * node.getFloat("scale", 1);
    return node.give((y + node.getFloat("mean", 0)).to(dtype));
  }
  double low = node.getFloat("low", 0);
  double high = node.getFloat("high", 1);
  return node.give(
      (draws.uniform(accumulatorOf(dtype)) * (high - low) + low).to(dtype));
}

Status convertBernoulli(Node &node) {
  Tensor chances = node.widen(node.input(0));
  Tensor shape = node.shapeOf(chances);
  if (!DTypeSet::floats().contains(chances.dtype()))
    return makeError("its input is {}, expected {}", chances.dtype(),
                     DTypeSet::floats());
  OPFORGE_TRY(node.getStatus());
  return node.give((Draws(node, shape).uniform(chances.dtype()) < chances)
                       .to(node.getDType("dtype", node.input(0).dtype())));
}

/// A sample is the number of classes whose running total a draw has reached.
Status convertMultinomial(Node &node) {
  OPFORGE_ASSIGN(Term logits, termOfRank(node, 0, "input", 2));
  int64_t samples = node.getInt("sample_size", 1);
  if (samples < 1)
    return makeError("'sample_size' is {}, expected at least 1", samples);
  DType dtype = node.getDType("dtype", DType::I32);
  if (!DTypeSet::indices().contains(dtype))
    return makeError("'dtype' is {}, expected {}", dtype, DTypeSet::indices());
  Term wide = logits.to(DType::F64).unsqueeze({1});
  Tensor greatest =
      node.op("ReduceMax", {wide, node.ints(2)}, {{"keep_dims", true}});
  Term totals(node, node.op("Cumsum",
                            {(wide - greatest).apply("Exp"), node.scalar(2)}));
  Tensor shape = node.concat({node.sizeOf(logits, 0), node.ints({samples, 1})});
  OPFORGE_TRY(node.getStatus());
  Term marks = Draws(node, shape).uniform(DType::F64) *
               node.gather(totals, node.ints(-1), 2);
  return node.give(node.op(
      "ReduceSum", {totals.apply("LessEqual", marks).to(dtype), node.ints(2)}));
}

} // namespace

void registerRandomConverters(Converters &converters) {
  converters["Bernoulli"] = convertBernoulli;
  converters["Multinomial"] = convertMultinomial;
  for (const char *name : {"RandomNormal", "RandomNormalLike", "RandomUniform",
                           "RandomUniformLike"})
    converters[name] = convertRandom;
}

} // namespace opforge::npu::importer
