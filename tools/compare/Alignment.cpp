#include "opforge/tools/compare/Alignment.h"

namespace opforge::tools {

static bool isChannelsLast(Format format) {
  return format == Format::NHWC || format == Format::NDHWC;
}

Result<LaidOutTensor> layOutDumped(const TensorFile &file,
                                   const std::optional<Shape> &other) {
  if (!file.statedLayout)
    return file.as(file.desc().shape, {});
  if (file.statedOrigin)
    return file.as(*file.statedOrigin, *file.statedLayout);
  if (!other)
    return makeError("'{}' is {}, expected its header to give its origin shape",
                     file.path, file.statedLayout->storage);
  return file.as(*other, file.statedLayout->withNamedOrigin(other->rank()));
}

Result<AlignedPair> AlignedPair::of(const LaidOutTensor &actual,
                                    const LaidOutTensor &reference) {
  AlignedPair pair{actual, reference};
  auto makePlain = [&](LaidOutTensor &tensor) -> Status {
    if (!tensor.layout.isIdentity()) {
      OPFORGE_ASSIGN(pair.copies.emplace_back(), tensor.toPlain());
      tensor.data = pair.copies.back().view.data;
    }
    tensor.layout = {tensor.layout.origin, tensor.layout.origin};
    return {};
  };
  OPFORGE_TRY(makePlain(pair.reference));
  if (!meet(actual.origin, reference.origin)) {
    OPFORGE_TRY(makePlain(pair.actual));
    // The header may call a tensor's own order its origin, where the model has
    // the channels first.
    Format stored = pair.actual.layout.storage;
    Layout permuted{stored == Format::NHWC ? Format::NCHW : Format::NCDHW,
                    stored};
    Result<Shape> shape = storageShape(reference.origin, permuted);
    bool isPermuted =
        isChannelsLast(stored) && shape.ok() && meet(*shape, actual.origin);
    pair.actual.layout = isPermuted ? permuted : pair.reference.layout;
    pair.actual.origin = reference.origin;
  }
  if (pair.actual.layout.isIdentity() &&
      pair.actual.layout.origin == Format::ND)
    pair.actual.layout = pair.reference.layout;
  pair.reference.layout = {pair.actual.layout.origin,
                           pair.actual.layout.origin};
  return pair;
}

} // namespace opforge::tools
