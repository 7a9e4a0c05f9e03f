#include "opforge/tools/io/FormatChange.h"

namespace opforge::tools {

/// The origin of a blocked shape, before the storage has filled in what it can.
static Shape unknownOrigin(const Shape &stored, Format source, Format result) {
  if (!stored.hasRank())
    return stored;
  if (isPositional(source))
    return Shape::ofRank(std::max<size_t>(stored.rank(), 4) - 2);
  bool resultNamesAxes = !isBlocked(result) && result != Format::ND;
  return Shape::ofRank(hasAxis(resultNamesAxes ? result : source, "D") ? 5 : 4);
}

void LayoutOptions::completeFrom(const TensorFile &file) {
  if (!file.statedLayout)
    return;
  if (groups == 1)
    groups = file.statedLayout->groups;
  if (shape || !file.statedOrigin)
    return;
  shape = file.statedOrigin;
  if (originFormat.empty() && file.statedLayout->origin != Format::ND)
    originFormat = toString(file.statedLayout->origin);
}

Status LayoutOptions::check(Format first, Format second) const {
  if (groups != 1 && !takesGroups(first) && !takesGroups(second))
    return makeError("--groups is {}, expected 1: neither {} nor {} has groups",
                     groups, first, second);
  if (c0 && (*c0 < 1 || *c0 > kMaxC0))
    return makeError("--c0 is {}, expected 1 to {}", *c0, kMaxC0);
  return {};
}

Result<Format> LayoutOptions::getOriginFormat(const Shape &origin, Format first,
                                              Format second) const {
  if (!originFormat.empty())
    return parsePlainFormat(originFormat);
  for (Format format : {first, second})
    if (!isBlocked(format) && format != Format::ND)
      return format;
  if (isBlocked(first) && isBlocked(second))
    return assumedOriginFormat(origin, first, second);
  Layout layout{Format::ND, isBlocked(first) ? first : second};
  return origin.hasRank() ? layout.withNamedOrigin(origin.rank()).origin
                          : Format::ND;
}

Result<Layout> LayoutOptions::getLayout(DType dtype, Format origin,
                                        NamedFormat storage,
                                        std::optional<int64_t> shown) const {
  OPFORGE_ASSIGN(Target chip, Target::load(target));
  if (!storage.c0)
    storage.c0 = shown ? shown : c0;
  Layout layout = chip.layoutFor(dtype, origin, storage,
                                 isForCube ? Unit::Cube : Unit::Vector);
  layout.groups = takesGroups(storage.format) ? groups : 1;
  OPFORGE_TRY(layout.check());
  return layout;
}

Result<FormatChange> FormatChange::plan(DType dtype, const Shape &stored,
                                        NamedFormat source,
                                        std::optional<NamedFormat> result,
                                        const LayoutOptions &options) {
  NamedFormat wanted = result.value_or(source);
  OPFORGE_TRY(options.check(source.format, wanted.format));
  const NamedFormat &named = isBlocked(wanted.format) ? wanted : source;
  if (options.c0 && named.c0 && options.c0 != named.c0)
    return makeError("--c0 is {}, expected {}, as the format's name says",
                     *options.c0, *named.c0);

  FormatChange change{
      dtype, options.shape.value_or(
                 isBlocked(source.format)
                     ? unknownOrigin(stored, source.format, wanted.format)
                     : stored)};
  OPFORGE_ASSIGN(
      Format origin,
      options.getOriginFormat(change.origin, source.format, wanted.format));
  // C0 is the result's, if that has one. Otherwise it must agree with the
  // source's shape.
  bool c0IsSources = options.c0 && !isBlocked(wanted.format);
  OPFORGE_ASSIGN(
      change.from,
      options.getLayout(dtype, origin, source,
                        c0IsSources ? std::nullopt : c0OfStorage(stored)));
  OPFORGE_ASSIGN(change.to, result ? options.getLayout(dtype, origin, *result)
                                   : change.from);
  if (!options.shape && !isBlocked(source.format) &&
      !change.from.isIdentity()) {
    OPFORGE_ASSIGN(change.origin,
                   storageShape(stored, {source.format, origin}));
  }
  OPFORGE_ASSIGN(change.origin,
                 completeOrigin(change.origin, change.from, stored));
  return change;
}

Result<FormatChange> FormatChange::plan(const TensorFile &file,
                                        NamedFormat source,
                                        std::optional<NamedFormat> result,
                                        const LayoutOptions &options) {
  if (!options.shape && (file.isRaw || isBlocked(source.format)))
    return makeError("'{}' is {}, expected --shape to give its origin shape",
                     file.path, file.isRaw ? "a raw dump" : "blocked");
  bool isFlat = options.shape && file.desc().shape.rank() == 1;
  Result<FormatChange> change =
      plan(file.desc().dtype, isFlat ? Shape::unranked() : file.desc().shape,
           source, result, options);
  if (!change.ok())
    return makeError("'{}': {}", file.path, change.error().message);
  return change;
}

} // namespace opforge::tools
