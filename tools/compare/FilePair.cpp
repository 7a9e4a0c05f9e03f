#include "opforge/tools/compare/FilePair.h"

namespace opforge::tools {
namespace {

struct Origin {
  Shape shape;
  Format format;
};

Result<Origin> findOrigin(const FormattedFile &a, const FormattedFile &b,
                          const LayoutOptions &options) {
  if (options.shape) {
    OPFORGE_ASSIGN(Format format,
                   options.getOriginFormat(*options.shape, a.format.format,
                                           b.format.format));
    return Origin{*options.shape, format};
  }
  auto showsOrigin = [](const FormattedFile &side) {
    return !side.file.isRaw && !isBlocked(side.format.format);
  };
  // A flat file may be the other one flattened.
  bool takesSecond =
      !showsOrigin(a) || (showsOrigin(b) && a.file.desc().shape.rank() == 1);
  const FormattedFile &plain = takesSecond ? b : a;
  const FormattedFile &other = takesSecond ? a : b;
  if (!showsOrigin(plain))
    return makeError("neither tensor shows its origin shape, expected --shape");
  const Shape &stored = plain.file.desc().shape;
  OPFORGE_ASSIGN(Format format,
                 options.getOriginFormat(stored, plain.format.format,
                                         other.format.format));
  OPFORGE_ASSIGN(Shape shape,
                 storageShape(stored, {plain.format.format, format}));
  return Origin{std::move(shape), format};
}

} // namespace

Result<std::array<LaidOutTensor, 2>> layOutPair(const FormattedFile &a,
                                                const FormattedFile &b,
                                                LayoutOptions options) {
  for (const FormattedFile *side : {&a, &b})
    if (side->file.statedLayout &&
        side->file.statedLayout->storage == side->format.format)
      options.completeFrom(side->file);
  OPFORGE_TRY(options.check(a.format.format, b.format.format));
  OPFORGE_ASSIGN(Origin origin, findOrigin(a, b, options));
  auto layOut = [&](const FormattedFile &side) -> Result<LaidOutTensor> {
    const TensorDesc &desc = side.file.desc();
    OPFORGE_ASSIGN(Layout layout,
                   options.getLayout(desc.dtype, origin.format, side.format,
                                     c0OfStorage(desc.shape)));
    return side.file.as(origin.shape, layout);
  };
  OPFORGE_ASSIGN(LaidOutTensor left, layOut(a));
  OPFORGE_ASSIGN(LaidOutTensor right, layOut(b));
  if (options.c0 && left.layout.c0 != *options.c0 &&
      right.layout.c0 != *options.c0)
    return makeError(
        "--c0 is {}, expected the C0 of a blocked tensor: these are {} and {}",
        *options.c0, left.layout, right.layout);
  return std::array{left, right};
}

} // namespace opforge::tools
