#include "opforge/infershape/ops/move/TransData.h"

#include "opforge/infershape/ops/Families.h"

namespace opforge {
namespace {

template <typename T>
Result<T> inAttribute(std::string_view name, Result<T> result) {
  if (!result.ok())
    return makeError("'{}': {}", name, result.error().message);
  return result;
}

/// The attributes, each given to the end that it describes.
struct Request {
  NamedFormat source;
  NamedFormat result;
  std::optional<int64_t> sourceGroups;
  std::optional<int64_t> resultGroups;
  std::optional<Format> originFormat;
  std::optional<Shape> originShape;

  /// The format that `originShape` is in, if the attributes say.
  std::optional<Format> originOrder() const {
    return originFormat || isBlocked(result.format) ? originFormat
                                                    : result.format;
  }
};

Result<Request> readRequest(const OpContext &op) {
  Request request{};
  OPFORGE_ASSIGN(
      request.source,
      inAttribute("src_format", parseFormat(op.getString("src_format"))));
  OPFORGE_ASSIGN(
      request.result,
      inAttribute("dst_format", parseFormat(op.getString("dst_format"))));
  if (op.hasAttr("origin_format")) {
    OPFORGE_ASSIGN(request.originFormat,
                   inAttribute("origin_format", parsePlainFormat(op.getString(
                                                    "origin_format"))));
  }
  if (op.hasAttr("origin_shape")) {
    request.originShape = Shape::fromSizes(op.getInts("origin_shape"));
    if (Status status = checkLimits({op.dtype(0), *request.originShape});
        !status.ok())
      return makeError("'origin_shape' {}", status.error().message);
  }
  if (op.hasAttr("c0")) {
    NamedFormat &end =
        isBlocked(request.result.format) ? request.result : request.source;
    int64_t c0 = op.getInt("c0");
    if (c0 < 1 || c0 > kMaxC0)
      return makeError("'c0' is {}, expected 1 to {}", c0, kMaxC0);
    if (end.c0.value_or(c0) != c0)
      return makeError("'c0' is {}, expected {}, as the format's name says", c0,
                       end.c0.value());
    end.c0 = c0;
  }
  if (op.hasAttr("groups")) {
    // Where neither end has groups, the result's layout refuses them.
    bool isSources = takesGroups(request.source.format) &&
                     !takesGroups(request.result.format);
    (isSources ? request.sourceGroups : request.resultGroups) =
        op.getInt("groups");
  }
  return request;
}

/// An empty `origin_shape` is the attribute's default. It means a scalar only
/// where nothing else can give the origin.
bool claimsOrigin(const Request &request) {
  return request.originShape &&
         (!request.originShape->hasRank() || request.originShape->rank() > 0);
}

/// The origin and the source layout of a tensor that carries them.
Result<Conversion> readCarried(const TensorDesc &x, const Request &request) {
  const Layout &layout = x.blocking->layout;
  Layout claimed{layout.origin, request.source.format,
                 request.source.c0.value_or(layout.c0),
                 request.sourceGroups.value_or(layout.groups)};
  if (claimed != layout)
    return makeError("'x' is {}, expected {}, as the attributes say", layout,
                     claimed);
  Conversion conversion{x.shape, layout};
  if (claimsOrigin(request)) {
    OPFORGE_ASSIGN(conversion.origin,
                   inAttribute("origin_shape",
                               completeOrigin(x.shape,
                                              {layout.origin,
                                               request.originOrder().value_or(
                                                   layout.origin)},
                                              *request.originShape)));
  }
  return conversion;
}

/// The same for blocked data that only the attributes describe.
Result<Conversion> readDescribed(const TensorDesc &x, const Request &request) {
  if (!request.originShape)
    return makeError("'x' is {} with no origin, which {} does not determine; "
                     "expected 'origin_shape', or a type with a layout",
                     x, request.source.format);
  const Shape &origin = *request.originShape;

  Layout layout{
      request.originOrder().value_or(assumedOriginFormat(
          origin, request.source.format, request.result.format)),
      request.source.format,
      request.source.c0.value_or(
          c0OfStorage(x.shape).value_or(defaultC0(x.dtype))),
      request.sourceGroups.value_or(takesGroups(request.source.format)
                                        ? request.resultGroups.value_or(1)
                                        : 1)};
  if (!request.source.c0 &&
      (!x.shape.hasRank() ||
       (x.shape.rank() > 0 && !x.shape.dims().back().isConstant())))
    return Conversion{.origin = origin, .from = layout, .awaitsC0 = true};
  OPFORGE_ASSIGN(Shape completed,
                 inAttribute("x", completeOrigin(origin, layout, x.shape)));
  return Conversion{std::move(completed), layout};
}

Result<Conversion> readSource(const TensorDesc &x, const Request &request) {
  Format format = request.source.format;
  if (x.blocking)
    return readCarried(x, request);
  if (isBlocked(format))
    return readDescribed(x, request);
  if (claimsOrigin(request))
    return makeError("'origin_shape' is {}, expected none: the source is "
                     "plain, and has its own shape",
                     *request.originShape);
  return Conversion{x.shape, {format, format}};
}

/// The plain format that the data is in, for plain storage.
Format orderOf(const Layout &layout) {
  return layout.isIdentity() ? layout.origin : layout.storage;
}

/// Describes the same source by an origin in another plain format.
Status changeOriginFormat(Conversion &conversion, Format format) {
  Layout &from = conversion.from;
  Layout reordering{from.origin, format};
  if (!reordering.isIdentity()) {
    if (isBlocked(from.storage) && isPositional(from.storage))
      return makeError("'origin_format' is {}, expected {}: {} blocks the "
                       "origin's last two axes",
                       format, from.origin, from.storage);
    OPFORGE_ASSIGN(conversion.origin,
                   storageShape(conversion.origin, reordering));
  } else if (format == Format::ND) {
    return {};
  }
  from.storage = from.storage == Format::ND ? format : from.storage;
  from.origin = format;
  return {};
}

Status inferTransData(InferContext &ctx) {
  OPFORGE_ASSIGN(std::optional<Conversion> conversion, readConversion(ctx));
  if (!conversion) {
    ctx.addOutput({.dtype = ctx.dtype(0),
                   .shape = Shape::unranked(),
                   .mayBeBlocked = isBlocked(
                       parseFormat(ctx.getString("dst_format"))->format)});
    return {};
  }
  OPFORGE_ASSIGN(
      TensorDesc result,
      TensorDesc::inLayout(ctx.dtype(0), conversion->origin, conversion->to));
  ctx.addOutput(std::move(result));
  return {};
}

/// Whether nothing is left to check at run time about this layout of `origin`.
bool surelyPlaces(const Shape &origin, const Layout &layout) {
  Result<Placement> placement = place(origin, layout);
  return placement.ok() && placement->requirement.isProven();
}

bool giveSameResult(const Conversion &a, const Conversion &b) {
  if (isBlocked(a.to.storage))
    return a.to == b.to && a.origin.rank() == b.origin.rank();
  Result<Shape> left = storageShape(a.origin, a.to);
  Result<Shape> right = storageShape(b.origin, b.to);
  return orderOf(a.to) == orderOf(b.to) && left.ok() && right.ok() &&
         left->rank() == right->rank();
}

} // namespace

Result<std::optional<Conversion>> readConversion(const OpContext &op) {
  OPFORGE_ASSIGN(Request request, readRequest(op));
  const TensorDesc &x = op.getInputs().front();
  Layout to{Format::ND, request.result.format,
            isBlocked(request.result.format)
                ? request.result.c0.value_or(defaultC0(x.dtype))
                : 0,
            request.resultGroups.value_or(1)};
  OPFORGE_TRY(to.check());
  // A carried origin can differ from a described one in format and groups,
  // which decide a blocked result's layout.
  if (x.mayBeBlocked && isBlocked(request.source.format) &&
      (!claimsOrigin(request) || isBlocked(to.storage)))
    return std::optional<Conversion>();

  OPFORGE_ASSIGN(Conversion conversion, readSource(x, request));
  if (conversion.origin.hasRank())
    conversion.from = conversion.from.withNamedOrigin(conversion.origin.rank());
  if (request.originFormat)
    OPFORGE_TRY(changeOriginFormat(conversion, *request.originFormat));
  to.origin = conversion.from.origin;
  if (conversion.origin.hasRank())
    to = to.withNamedOrigin(conversion.origin.rank());
  conversion.from.origin = to.origin;
  if (takesGroups(to.storage) && !request.resultGroups)
    to.groups = conversion.from.groups;
  conversion.to = to;
  return std::optional(std::move(conversion));
}

std::optional<Attributes> mergeConversions(const OpContext &first,
                                           const OpContext &second) {
  auto read = [](const OpContext &op) {
    Result<std::optional<Conversion>> conversion = readConversion(op);
    bool isKnown =
        conversion.ok() && *conversion && (*conversion)->origin.hasRank() &&
        !(*conversion)->awaitsC0 && !op.getInputs().front().mayBeBlocked;
    return isKnown ? *conversion : std::nullopt;
  };
  std::optional<Conversion> inner = read(first);
  std::optional<Conversion> outer = read(second);
  // The second must read the tensor between them as what it is, and the first
  // must have nothing to check.
  if (!inner || !outer || !surelyPlaces(inner->origin, inner->to) ||
      (!isBlocked(inner->to.storage) &&
       orderOf(inner->to) != orderOf(outer->from)))
    return std::nullopt;

  auto name = [](Format format) { return std::string(toString(format)); };
  Attributes merged{{"src_format", name(orderOf(inner->from))},
                    {"dst_format", second.getString("dst_format")}};
  if (isBlocked(outer->to.storage))
    merged.set("c0", Scalar(outer->to.c0));
  else if (isBlocked(inner->from.storage))
    merged.set("c0", Scalar(inner->from.c0));
  if (const Layout &grouped =
          takesGroups(outer->to.storage) ? outer->to : inner->from;
      grouped.groups > 1 || inner->from.groups > 1)
    merged.set("groups", Scalar(grouped.groups));
  // Whether these attributes say it all is for the rule to judge. If not,
  // naming an origin format may do.
  for (bool namesOrigin : {false, true}) {
    Format origin = namesOrigin ? outer->to.origin : inner->from.origin;
    bool needsShape =
        isBlocked(inner->from.storage) &&
        (!first.getInputs().front().blocking || first.hasAttr("origin_shape"));
    if (namesOrigin || needsShape)
      merged.set("origin_format", name(origin));
    if (Result<Shape> shape =
            storageShape(inner->origin, {inner->from.origin, origin});
        needsShape && shape.ok())
      merged.set("origin_shape", shape->toSizes());
    std::optional<Conversion> direct =
        read({first.getDef(), first.getInputs(), merged});
    auto storageOf = [](const Layout &layout) {
      return std::tuple(orderOf(layout), layout.c0, layout.groups);
    };
    bool readsTheSame = direct &&
                        storageOf(direct->from) == storageOf(inner->from) &&
                        (!isPositional(inner->from.storage) ||
                         direct->from.origin == inner->from.origin);
    if (readsTheSame && giveSameResult(*direct, *outer))
      return merged;
  }
  return std::nullopt;
}

void registerTransDataShapes(Registry &registry) {
  registry.define("TransData")
      .summary("Converts a tensor to another format")
      .input("x", DTypeSet::all())
      .inAnyFormat()
      .output("y")
      .requiredAttr("src_format", AttrKind::String)
      .requiredAttr("dst_format", AttrKind::String)
      .optionalAttr("c0", AttrKind::Int)
      .optionalAttr("groups", AttrKind::Int)
      .optionalAttr("origin_shape", AttrKind::Ints)
      .optionalAttr("origin_format", AttrKind::String)
      .inferShape(inferTransData);
}

} // namespace opforge
