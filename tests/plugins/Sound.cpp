// Operators of each kind that a plugin can have.

#include <opforge/infershape/FormatRule.h>
#include <opforge/infershape/Infer.h>
#include <opforge/kernels/Kernel.h>
#include <opforge/registry/Plugin.h>
#include <opforge/tiling/Tiling.h>
#include <opforge/tiling/Window.h>

#include <cstring>

using namespace opforge;

namespace {

// Scale has its own tiling rule and kernel, and takes a blocked format.

struct ScaleLoops {
  static constexpr std::string_view kEngine = "scale";
  float factor;
};

Status inferScale(InferContext &ctx) {
  ctx.addOutput({.dtype = DType::F32,
                 .shape = ctx.shape(0),
                 .blocking = ctx.input(0).blocking,
                 .mayBeBlocked = ctx.input(0).mayBeBlocked});
  return {};
}

Result<Plan> tileScale(const TilingContext &ctx) {
  auto bufferBytes = [&](const Ints &tile) {
    return kDoubleBuffer * alignedTileBytes(tile, DType::F32, ctx.getTarget());
  };
  return ctx.tile(
      ScaleLoops{static_cast<float>(toDouble(ctx.getNumber("factor")))},
      {.extents = {ctx.output(0).numStored()},
       .bytesMoved = 2 * ctx.output(0).numBytes(),
       .bufferBytes = bufferBytes});
}

struct ScaleKernel : Kernel {
  using Kernel::Kernel;

  Status run(const KernelArgs &args) const override {
    float factor = getPlan().loops.get<ScaleLoops>().factor;
    forEachTile(args, [&](size_t, const Box &box) {
      for (int64_t index = box[0].begin; index < box[0].end; ++index) {
        float value = 0;
        std::memcpy(&value, args.inputs[0] + index * sizeof value,
                    sizeof value);
        value *= factor;
        std::memcpy(args.outputs[0] + index * sizeof value, &value,
                    sizeof value);
      }
    });
    return {};
  }
};

// Deinterleave is a map with two outputs: the even and the odd elements.

Status inferDeinterleave(InferContext &ctx) {
  Dim count = ctx.shape(0).numElements();
  ctx.addOutput(ctx.dtype(0), {ceilDiv(count, 2)});
  ctx.addOutput(ctx.dtype(0), {floorDiv(count, 2)});
  return {};
}

Result<Plan> tileDeinterleave(const TilingContext &ctx) {
  StridedMap map{ctx.dtype(0)};
  for (size_t output : {0, 1}) {
    Ints sizes = ctx.outputSizes(output);
    map.pieces.push_back(Window({ctx.input(0).numStored()})
                             .slice(0, output, sizes[0], 2)
                             .placeIn(sizes, {}, output));
  }
  return ctx.move(map);
}

// FlipRows reverses axis 2, which is H in both NCHW and NC1HWC0.

Status inferFlipRows(InferContext &ctx) {
  const Shape &x = ctx.shape(0);
  ctx.addOutput(ctx.dtype(0), x);
  return ctx.require(!x.hasRank() || x.rank() > 2,
                     "'x' is {}, expected a rank of at least 3", x);
}

Result<Plan> tileFlipRows(const TilingContext &ctx) {
  Ints sizes = ctx.inputSizes(0);
  Window window = Window(sizes).slice(2, sizes[2] - 1, sizes[2], -1);
  return ctx.move({ctx.dtype(0), {window.placeIn(sizes)}});
}

Status formatFlipRows(FormatContext &ctx) {
  const Layout &layout = ctx.input(0).blocking->layout;
  OPFORGE_TRY(
      ctx.require(layout.origin == Format::NCHW && ctx.shape(0).rank() == 4,
                  "'x' is {}, expected an NCHW image", ctx.input(0)));
  ctx.viewStorage();
  return ctx.blockOutputs(layout, Lanes::Kept);
}

// Positives has a data-dependent dim, and Same copies its input's description.

Status inferPositives(InferContext &ctx) {
  TensorDesc y{DType::I8, {Dim::unknown()}};
  y.dataDependent = {.axis = 0, .most = ctx.shape(0).numElements()};
  ctx.addOutput(y);
  return {};
}

Result<Plan> tilePositives(const TilingContext &ctx) {
  int64_t count = ctx.input(0).numStored();
  return ctx.tile(count, {.bytesMoved = 2 * count,
                          .bufferBytes = [](const Ints &) { return 64; }});
}

struct PositivesKernel : Kernel {
  using Kernel::Kernel;

  Status run(const KernelArgs &args) const override {
    std::span x(args.inputs[0], getPlan().loops.get<int64_t>());
    auto isPositive = [](std::byte element) {
      return std::to_integer<int8_t>(element) > 0;
    };
    std::byte *end = std::ranges::copy_if(x, args.outputs[0], isPositive).out;
    args.dataDependentSizes[0] = end - args.outputs[0];
    return {};
  }
};

Status inferSame(InferContext &ctx) {
  ctx.addOutput(ctx.input(0));
  return {};
}

Status inferFlatten(InferContext &ctx) {
  ctx.addOutput(ctx.dtype(0), {ctx.shape(0).numElements()});
  return {};
}

} // namespace

OPFORGE_PLUGIN(registry) {
  registry.define("Scale")
      .input("x", {DType::F32})
      .inFormats({Format::NC1HWC0})
      .output("y")
      .requiredAttr("factor", AttrKind::Number)
      .inferShape(inferScale)
      .tiling(tileScale)
      .kernel(
          [](const Plan &plan) { return std::make_unique<ScaleKernel>(plan); });
  registry.define("Deinterleave")
      .input("x", DTypeSet::all())
      .output("even")
      .output("odd")
      .inferShape(inferDeinterleave)
      .tiling(tileDeinterleave);
  registry.define("FlipRows")
      .input("x", DTypeSet::all())
      .inFormats({Format::NC1HWC0})
      .output("y")
      .inferShape(inferFlipRows)
      .formats(formatFlipRows)
      .tiling(tileFlipRows);
  registry.define("Positives")
      .input("x", {DType::I8})
      .output("y")
      .inferShape(inferPositives)
      .tiling(tilePositives)
      .kernel([](const Plan &plan) {
        return std::make_unique<PositivesKernel>(plan);
      });
  registry.define("Same")
      .input("x", DTypeSet::all())
      .output("y")
      .inferShape(inferSame)
      .tiling([](const TilingContext &) { return TilingContext::view(0); });
  registry.define("Flat")
      .input("x", DTypeSet::all())
      .output("y")
      .inferShape(inferFlatten)
      .tiling([](const TilingContext &) { return TilingContext::view(0); });
  registry.define("MinusOnes")
      .output("y")
      .inferShape([](InferContext &ctx) {
        ctx.addOutput(DType::I16, {5});
        return Status();
      })
      .tiling([](const TilingContext &ctx) {
        return ctx.move(StridedMap::fill(DType::I16, 5, -1));
      });
  registry.define("ShapeOnly")
      .input("x", DTypeSet::all())
      .output("y")
      .inferShape(inferFlatten);
}
