// "Faulty" copies a list of bytes, but for the mistake that its `fault` names.

#include <opforge/infershape/Infer.h>
#include <opforge/kernels/Kernel.h>
#include <opforge/registry/Plugin.h>
#include <opforge/tiling/Tiling.h>

#include <stdexcept>

using namespace opforge;

namespace {

struct Copy {
  std::string fault;
  int64_t size;

  std::vector<std::string> describeAxes(size_t) const {
    if (fault == "description throws")
      throw std::runtime_error("lost for words");
    return {"copy"};
  }
};

Status infer(InferContext &ctx) {
  const std::string &fault = ctx.getString("fault");
  Dim size = ctx.shape(0)[0];
  if (fault == "rule throws" ||
      (fault == "rule throws when empty" && size.is(0)))
    throw std::runtime_error("out of ideas");
  if (fault == "guesses" && !size.isConstant())
    size = 7;
  if (fault == "forgets zero" && size.isSymbolic())
    size = max(size, 1);
  if (fault == "stays unknown")
    size = Dim::unknown();
  if (fault == "picky")
    OPFORGE_TRY(ctx.require(size >= 99991,
                            "'x' has {} elements, expected 99991+", size));
  TensorDesc y{DType::I8, {size}};
  if (fault.starts_with("found")) {
    y.shape[0] = Dim::unknown();
    y.dataDependent = {fault == "found on no axis" ? 1U : 0U,
                       fault == "found without a bound" ? Dim::unknown()
                                                        : size};
  }
  ctx.addOutput(y);
  return {};
}

Result<Plan> tile(const TilingContext &ctx) {
  const std::string &fault = ctx.getString("fault");
  int64_t size = ctx.inputSizes(0)[0];
  if (fault == "tiling throws")
    throw 42;
  if (fault == "map reads past the end")
    return ctx.move({DType::I8, {MapPiece::dense({{{size, 1, 1}}})}});
  if (fault == "found by a view")
    return TilingContext::view(0);
  if (fault == "map overlaps")
    return ctx.move({DType::I8,
                     {MapPiece::dense({{{size / 2, 0, 1}}}),
                      MapPiece::dense({{{size - size / 2, 0, 1}}})}});
  OPFORGE_ASSIGN(Plan plan,
                 ctx.tile(Copy{fault, size},
                          {{size}, 2 * size, DType::I8, [](const Ints &tile) {
                             return tile[0];
                           }}));
  if (fault == "tile too large" && size > 0)
    plan.grids[0].bufferBytes = 200'000;
  return plan;
}

struct CopyKernel : Kernel {
  using Kernel::Kernel;

  Status run(const KernelArgs &args) const override {
    const auto &copy = getPlan().loops.get<Copy>();
    const std::string &fault = copy.fault;
    if (fault == "kernel fails" ||
        (fault == "refuses zeros" &&
         std::count(args.inputs[0], args.inputs[0] + copy.size, std::byte{0}) >
             0))
      return makeError("'x' holds a bad byte, expected none");
    if (fault == "found too many")
      args.dataDependentSizes[0] = copy.size + 1;
    if (fault == "found by tiles")
      args.dataDependentSizes[0] = getPlan().numTiles();
    forEachTile(args, [&](size_t, const Box &box) {
      copyTile(fault, box[0], copy.size, args);
    });
    return {};
  }

  static void copyTile(const std::string &fault, Range range, int64_t size,
                       const KernelArgs &args) {
    const std::byte *in = args.inputs[0];
    std::byte *out = args.outputs[0];
    if (fault == "kernel throws" && range.end == size)
      throw std::runtime_error("dropped it");
    if (fault == "skips the last")
      range.end = std::min(range.end, size - 1);
    if (fault == "writes past the end")
      out[size] = std::byte{1};
    if (fault == "writes its input")
      const_cast<std::byte *>(in)[0] ^= std::byte{1};
    if (fault == "reads past the end")
      ++in;
    if (fault == "tiles overlap")
      range.begin = 0;
    std::copy(in + range.begin, in + range.end, out + range.begin);
    if (fault == "depends on tiles")
      out[range.begin] = std::byte{111};
  }
};

std::unique_ptr<Kernel> makeKernel(const Plan &plan) {
  const std::string &fault = plan.loops.get<Copy>().fault;
  if (fault == "factory throws")
    throw std::runtime_error("on strike");
  return fault == "factory gives null" ? nullptr
                                       : std::make_unique<CopyKernel>(plan);
}

} // namespace

OPFORGE_PLUGIN(registry) {
  registry.define("Faulty")
      .input("x", {DType::I8})
      .output("y")
      .requiredAttr("fault", AttrKind::String)
      .inferShape(infer)
      .tiling(tile)
      .kernel(makeKernel);
}
