// Im2col: lays out each window of an NCHW image as a column.

#include <opforge/infershape/Infer.h>
#include <opforge/registry/Plugin.h>
#include <opforge/tiling/Tiling.h>
#include <opforge/tiling/Window.h>

using namespace opforge;

static Status requireList(const InferContext &ctx, const char *name,
                          size_t count, int64_t least) {
  const Ints &list = ctx.getInts(name);
  auto fits = [&](int64_t value) { return value >= least && value <= 255; };
  return ctx.require(list.size() == count && std::ranges::all_of(list, fits),
                     "'{}' is {}, expected {} numbers from {} to 255", name,
                     list, count, least);
}

static Status inferIm2col(InferContext &ctx) {
  for (const char *name : {"ksizes", "strides", "dilations"})
    OPFORGE_TRY(requireList(ctx, name, 2, 1));
  OPFORGE_TRY(requireList(ctx, "pads", 4, 0));
  Shape x = ctx.shape(0).hasRank() ? ctx.shape(0) : Shape::ofRank(4);
  OPFORGE_TRY(
      ctx.require(x.rank() == 4, "'x' has rank {}, expected 4", x.rank()));

  const Ints &kernel = ctx.getInts("ksizes");
  const Ints &pads = ctx.getInts("pads");
  Shape y{x[0], x[1] * kernel[0] * kernel[1]};
  for (size_t i : {0, 1}) {
    Dim padded = x[2 + i] + pads[2 * i] + pads[2 * i + 1];
    int64_t window = ctx.getInts("dilations")[i] * (kernel[i] - 1) + 1;
    OPFORGE_TRY(ctx.require(padded >= window,
                            "axis {} is {} with its pads, expected at least {}",
                            2 + i, padded, window));
    y.append(floorDiv(padded - window, ctx.getInts("strides")[i]) + 1);
  }
  ctx.addOutput(ctx.dtype(0), y);
  return {};
}

// y[:, :, i * kw + j] = x[:, :, top::stride, left::stride], zero outside x.
static Result<Plan> tileIm2col(const TilingContext &ctx) {
  Ints x = ctx.inputSizes(0);
  Ints y = ctx.outputSizes(0);
  const Ints &kernel = ctx.getInts("ksizes");
  const Ints &strides = ctx.getInts("strides");
  const Ints &dilations = ctx.getInts("dilations");
  const Ints &pads = ctx.getInts("pads");
  Ints split{x[0], x[1], kernel[0] * kernel[1], y[2], y[3]};
  StridedMap map{ctx.dtype(0)};
  for (int64_t i = 0; i < kernel[0]; ++i)
    for (int64_t j = 0; j < kernel[1]; ++j)
      map.pieces.push_back(
          Window(x)
              .slice(2, i * dilations[0] - pads[0], y[2], strides[0])
              .slice(3, j * dilations[1] - pads[2], y[3], strides[1])
              .insertAxis(2)
              .placeIn(split, {0, 0, i * kernel[1] + j, 0, 0}));
  return ctx.move(map);
}

OPFORGE_PLUGIN(registry) {
  registry.define("Im2col")
      .summary("Lay out each window of an NCHW image as a column")
      .input("x", DTypeSet::all())
      .output("y")
      .requiredAttr("ksizes", AttrKind::Ints)
      .optionalAttr("strides", AttrKind::Ints, Ints{1, 1})
      .optionalAttr("dilations", AttrKind::Ints, Ints{1, 1})
      .optionalAttr("pads", AttrKind::Ints, Ints{0, 0, 0, 0})
      .inferShape(inferIm2col)
      .tiling(tileIm2col);
}
