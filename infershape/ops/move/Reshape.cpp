// Operators that give the same elements another shape.

#include "opforge/infershape/ops/move/Reshape.h"

#include "opforge/infershape/ops/Families.h"
#include "opforge/registry/Axes.h"
#include "opforge/registry/symbolic/Arithmetic.h"

namespace opforge {
namespace {

constexpr size_t kShape = 1;
constexpr size_t kUnitAxes = 1;
constexpr int64_t kInferred = -1;

/// Whether `entry`, which is symbolic, is zero only where `size` is too.
bool isZeroOnlyWith(Dim entry, Dim size) {
  if (size.is(0))
    return true;
  if (!size.isSymbolic())
    return false;
  if (detail::divideExactly(size, entry))
    return true;
  Symbols &symbols = detail::ownerOf(entry);
  Symbols::Checkpoint before = symbols.checkpoint();
  bool follows = !symbols.learn(entry == 0, [] { return std::string(); }) ||
                 symbols.resolve(size).is(0);
  symbols.rollBack(before);
  return follows;
}

/// The size that a symbolic entry stands for, where 0 stands for `ifZero`.
/// Unknown if it might be -1.
Dim readSymbolicEntry(Dim entry, Dim ifZero) {
  if ((entry >= 1).isProven() || (entry == ifZero).isProven())
    return entry;
  int64_t least = isZeroOnlyWith(entry, ifZero) ? 0 : 1;
  if (InferContext::assume(
          entry >= least,
          fmt::format("inference took the Reshape target {} to be at least {}, "
                      "since {}",
                      entry, least,
                      least == 0 ? "-1 infers a size" : "0 copies a size")))
    return entry;
  return (entry >= 0).isProven() ? select(entry == 0, ifZero, entry)
                                 : Dim::unknown();
}

/// The size that entry `index` stands for, or -1. It lines up with `axis`.
Result<Dim> readEntry(const InferContext &ctx, const std::vector<Dim> &entries,
                      size_t index, size_t axis) {
  const Shape &x = ctx.shape(kX);
  Dim entry = entries[index];
  OPFORGE_TRY(ctx.require(entry >= kInferred,
                          "entry {} of 'shape' is {}, expected at least -1",
                          index, entry));
  auto others = std::ranges::count_if(
      entries, [](Dim other) { return other.is(kInferred); });
  OPFORGE_TRY(ctx.require(
      others == (entry.is(kInferred) ? 1 : 0) || entry != kInferred,
      "'shape' is [{}], expected at most one -1", fmt::join(entries, ", ")));
  Dim ifZero = 0;
  if (!ctx.getBool("allowzero")) {
    if (!x.hasRank())
      ifZero = Dim::unknown();
    else if (axis < x.rank())
      ifZero = x[axis];
    else
      OPFORGE_TRY(ctx.require(entry != 0,
                              "entry {} of 'shape' is 0, which copies axis {} "
                              "of {}; expected an axis that exists",
                              index, axis, x));
  }
  if (entry.isSymbolic())
    return readSymbolicEntry(entry, ifZero);
  return entry.is(0) ? ifZero : entry;
}

/// Drops the factors that both sides have and that are proven not to be zero.
/// The products that remain are shorter, and say more once they are equal.
void cancelFactors(std::vector<Dim> &left, std::vector<Dim> &right) {
  std::erase_if(left, [&](Dim factor) {
    auto twin = std::ranges::find_if(
        right, [&](Dim other) { return other.isSameAs(factor); });
    if (twin == right.end() || !(factor != 0).isProven())
      return false;
    right.erase(twin);
    return true;
  });
}

/// Requires `sizes` to hold the elements of `replaced`, and solves for the size
/// that is -1 or the only one unknown.
Status matchElements(const InferContext &ctx, const Shape &replaced,
                     std::vector<Dim> &sizes) {
  auto open =
      std::ranges::find_if(sizes, [](Dim size) { return size.is(kInferred); });
  bool isInferred = open != sizes.end();
  if (!isInferred)
    open = std::ranges::find_if(sizes, &Dim::isUnknown);
  std::vector<Dim> rest = sizes;
  if (open != sizes.end())
    rest.erase(rest.begin() + (open - sizes.begin()));
  Dim restCount = Shape(rest).numElements();
  Shape target = sizes;
  if (isInferred) {
    for (Dim size : rest)
      OPFORGE_TRY(ctx.require(size != 0,
                              "cannot reshape {} to {}: the sizes beside -1 "
                              "hold 0 elements, expected at least 1",
                              replaced, target));
  } else if (open != sizes.end() && !(restCount != 0).isProven()) {
    return {};
  }

  std::vector<Dim> given = replaced.dims();
  cancelFactors(given, rest);
  Dim dividend = Shape(given).numElements();
  Dim divisor = Shape(rest).numElements();
  if (open == sizes.end())
    return ctx.require(dividend == divisor,
                       "cannot reshape {} to {}: that holds {} elements, "
                       "expected {}",
                       replaced, target, restCount, replaced.numElements());
  *open = floorDiv(dividend, divisor);
  return ctx.require(mod(dividend, divisor) == 0,
                     "cannot reshape {} to {}: it has {} elements, expected a "
                     "multiple of {}",
                     replaced, target, replaced.numElements(), restCount);
}

Result<Shape> reshapedShape(const InferContext &ctx) {
  const Shape &x = ctx.shape(kX);
  const Shape &target = ctx.shape(kShape);
  if (target.hasRank() && target.rank() > 1)
    return makeError("'shape' has rank {}, expected 1", target.rank());
  if ((target.numElements() <= int64_t{kMaxRank}).isRefuted())
    return makeError("'shape' has {} entries, expected at most {}",
                     target.numElements(), kMaxRank);
  OPFORGE_ASSIGN(std::optional<ReplacedAxes> run, readReplacedAxes(ctx));
  std::optional<std::vector<Dim>> entries = ctx.values(kShape);
  if (!entries)
    return Shape::unranked();

  std::vector<Dim> sizes;
  for (size_t index = 0; index < entries->size(); ++index) {
    OPFORGE_ASSIGN(Dim size, readEntry(ctx, *entries, index,
                                       (run ? run->begin : 0) + index));
    sizes.push_back(size);
  }
  if (run) {
    OPFORGE_TRY(matchElements(ctx, run->of(x), sizes));
    return run->replace(x, sizes);
  }
  int64_t axis = ctx.getInt("axis");
  if (axis < 0 || ctx.getInt("num_axes") >= 0)
    return Shape::unranked();
  Shape result = Shape::ofRank(axis);
  for (Dim size : sizes)
    result.append(size.is(kInferred) ? Dim::unknown() : size);
  return result;
}

/// For axes that only a run reveals: `sign` says whether each adds an axis or
/// drops one.
Result<Shape> resizedByAxes(const InferContext &ctx, int64_t sign) {
  const Shape &x = ctx.shape(kX);
  Dim count = ctx.shape(kUnitAxes).numElements();
  int64_t most = x.hasRank() && sign < 0 ? x.rank() : kMaxRank;
  OPFORGE_TRY(ctx.require(count <= most,
                          "'axes' has {} entries, expected at most {}", count,
                          most));
  if (!x.hasRank() || !count.isConstant())
    return Shape::unranked();
  return Shape::ofRank(x.rank() + sign * count.value());
}

/// Squeeze and Unsqueeze state them in an attribute, and their V3 forms in an
/// input.
std::optional<Ints> readAxes(const InferContext &ctx,
                             std::string_view attribute) {
  return ctx.hasInput(kUnitAxes) ? ctx.constants(kUnitAxes)
                                 : ctx.getInts(attribute);
}

Result<Shape> squeezedShape(const InferContext &ctx) {
  const Shape &x = ctx.shape(kX);
  std::optional<Ints> known = readAxes(ctx, "axis");
  if (!known)
    return resizedByAxes(ctx, -1);
  if (!x.hasRank())
    return x;
  const Ints &axes = *known;
  std::vector<bool> isListed(x.rank());
  for (int64_t given : axes) {
    OPFORGE_ASSIGN(size_t axis, normalizeAxis(given, x.rank()));
    OPFORGE_TRY(ctx.require({{kX, axis}}, x[axis] == 1,
                            "axis {} has size {}, expected 1", axis, x[axis]));
    if (isListed[axis] && ctx.hasInput(kUnitAxes))
      return makeError("axis {} is repeated in {}, expected each axis once",
                       axis, axes);
    isListed[axis] = true;
  }
  Shape result;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    Condition isDropped =
        axes.empty() ? x[axis] == 1 : Condition(isListed[axis]);
    if (isDropped.isRefuted())
      result.append(x[axis]);
    else if (!isDropped.isProven())
      return Shape::unranked();
  }
  return result;
}

Result<Shape> unsqueezedShape(const InferContext &ctx) {
  const Shape &x = ctx.shape(kX);
  std::optional<Ints> known = readAxes(ctx, "axes");
  if (!known)
    return resizedByAxes(ctx, 1);
  if (!x.hasRank())
    return x;
  const Ints &axes = *known;
  std::vector<bool> isNew(x.rank() + axes.size());
  for (int64_t given : axes) {
    OPFORGE_ASSIGN(size_t axis, normalizeAxis(given, isNew.size()));
    if (isNew[axis])
      return makeError("axis {} is repeated in {}, expected each axis once",
                       axis, axes);
    isNew[axis] = true;
  }
  Shape result;
  size_t next = 0;
  for (bool isInserted : isNew)
    result.append(isInserted ? 1 : x[next++]);
  return result;
}

/// A place between two axes, or at either end.
Result<size_t> normalizeCut(int64_t axis, size_t rank) {
  auto most = static_cast<int64_t>(rank);
  if (axis < -most || axis > most)
    return makeError("axis {} is out of range, expected {} to {}", axis, -most,
                     most);
  return axis < 0 ? axis + most : axis;
}

Result<Shape> flattenedShape(const InferContext &ctx) {
  const Shape &x = ctx.shape(kX);
  int64_t axis = ctx.getInt("axis");
  OPFORGE_ASSIGN(size_t cut,
                 normalizeCut(axis, x.hasRank() ? x.rank() : kMaxRank));
  if (!x.hasRank())
    return Shape{axis == 0 ? 1 : Dim::unknown(), Dim::unknown()};
  return Shape{ReplacedAxes{0, cut}.of(x).numElements(),
               ReplacedAxes{cut, x.rank()}.of(x).numElements()};
}

} // namespace

Shape ReplacedAxes::of(const Shape &x) const {
  std::span dims = std::span(x.dims()).subspan(begin, end - begin);
  return std::vector(dims.begin(), dims.end());
}

Shape ReplacedAxes::replace(const Shape &x, std::span<const Dim> sizes) const {
  std::span dims(x.dims());
  Shape result;
  for (std::span<const Dim> part :
       {dims.first(begin), sizes, dims.subspan(end)})
    for (Dim size : part)
      result.append(size);
  return result;
}

Result<std::optional<ReplacedAxes>> readReplacedAxes(const OpContext &op) {
  const Shape &x = op.shape(kX);
  size_t rank = x.hasRank() ? x.rank() : kMaxRank;
  OPFORGE_ASSIGN(size_t begin, normalizeCut(op.getInt("axis"), rank));
  int64_t count = op.getInt("num_axes");
  auto most = static_cast<int64_t>(rank - begin);
  if (count < -1 || count > most)
    return makeError(
        "'num_axes' is {}, expected -1 to {} (the axes from {} on)", count,
        most, op.getInt("axis"));
  if (!x.hasRank())
    return std::nullopt;
  return ReplacedAxes{begin, count < 0 ? rank : begin + count};
}

void registerReshapeShapes(Registry &registry) {
  registry.define("Reshape")
      .summary("The same elements in another shape")
      .input("x", DTypeSet::all())
      .valueInput("shape")
      .output("y")
      .optionalAttr("axis", AttrKind::Int, Scalar(int64_t{0}))
      .optionalAttr("num_axes", AttrKind::Int, Scalar(int64_t{-1}))
      .optionalAttr("allowzero", AttrKind::Bool, false)
      .inferShape(inferSameType<reshapedShape>);
  registry.define("Squeeze")
      .summary("Drops axes of size 1")
      .input("x", DTypeSet::all())
      .output("y")
      .optionalAttr("axis", AttrKind::Ints, Ints())
      .inferShape(inferSameType<squeezedShape>);
  registry.define("Unsqueeze")
      .summary("Inserts axes of size 1")
      .input("x", DTypeSet::all())
      .output("y")
      .optionalAttr("axes", AttrKind::Ints, Ints())
      .inferShape(inferSameType<unsqueezedShape>);
  registry.define("SqueezeV3")
      .summary("Squeeze, with the axes as an input")
      .input("x", DTypeSet::all())
      .valueInput("axes")
      .output("y")
      .inferShape(inferSameType<squeezedShape>);
  registry.define("UnsqueezeV3")
      .summary("Unsqueeze, with the axes as an input")
      .input("x", DTypeSet::all())
      .valueInput("axes")
      .output("y")
      .inferShape(inferSameType<unsqueezedShape>);
  registry.define("Flatten")
      .summary("The same elements as a matrix")
      .input("x", DTypeSet::all())
      .output("y")
      .optionalAttr("axis", AttrKind::Int, Scalar(int64_t{1}))
      .inferShape(inferSameType<flattenedShape>);
}

} // namespace opforge
