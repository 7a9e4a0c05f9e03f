// Operators on encoded images and on text, for shapes only.

#include "opforge/infershape/common/Matching.h"
#include "opforge/infershape/ops/Families.h"

namespace opforge {
namespace {

Result<Shape> decodedImageShape(const InferContext &ctx) {
  OPFORGE_TRY(shapeOfRank(ctx, kX, 1));
  return Shape{Dim::unknown(), Dim::unknown(),
               ctx.getString("pixel_format") == "Grayscale" ? 1 : 3};
}

Status inferNgramCounts(InferContext &ctx) {
  Shape y = ctx.shape(kX);
  if (y.hasRank() && y.rank() != 1 && y.rank() != 2)
    return makeError("'x' has rank {}, expected 1 or 2", y.rank());
  const Ints &places = ctx.getInts("ngram_indexes");
  if (places.empty() || std::ranges::min(places) < 0)
    return makeError("'ngram_indexes' is {}, expected at least one entry, and "
                     "none negative",
                     places);
  if (y.hasRank())
    y[y.rank() - 1] = Dim(std::ranges::max(places)) + 1;
  ctx.addOutput(DType::F32, std::move(y));
  return {};
}

} // namespace

void registerEncodedShapes(Registry &registry) {
  registry.define("DecodeImage")
      .summary("The pixels of an image file (shapes only)")
      .input("x", {DType::UI8})
      .output("y")
      .optionalAttr("pixel_format", AttrKind::String, std::string("RGB"))
      .oneOf({"RGB", "BGR", "Grayscale"})
      .inferShape(inferSameType<decodedImageShape>);
  registry.define("NgramCounts")
      .summary("How often n-grams occur in each row of tokens (shapes only)")
      .input("x", DTypeSet::indices())
      .output("y")
      .requiredAttr("ngram_indexes", AttrKind::Ints)
      .inferShape(inferNgramCounts);
}

} // namespace opforge
