// Between 4-bit elements, which no formula reads or writes, and bytes.

#include "opforge/infershape/ops/Families.h"

namespace opforge {

static Status inferPackNibbles(InferContext &ctx) {
  DType dtype = ctx.getDType("dst_type");
  if (!DTypeSet::fourBit().contains(dtype))
    return makeError("'dst_type' is {}, expected {}", dtype,
                     DTypeSet::fourBit());
  ctx.addOutput(dtype, ctx.shape(kX));
  return {};
}

void registerNibblesShapes(Registry &registry) {
  registry.define("PackNibbles")
      .summary("The low four bits of each byte, as a 4-bit element")
      .input("x", {DType::UI8})
      .output("y")
      .requiredAttr("dst_type", AttrKind::Type)
      .inferShape(inferPackNibbles);
  registry.define("UnpackNibbles")
      .summary("The bits of each 4-bit element, as a byte from 0 to 15")
      .input("x", DTypeSet::fourBit())
      .output("y")
      .inferShape([](InferContext &ctx) {
        ctx.addOutput(DType::UI8, ctx.shape(kX));
        return Status();
      });
}

} // namespace opforge
