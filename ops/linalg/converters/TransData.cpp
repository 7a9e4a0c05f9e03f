// A conversion goes through the origin. Most layouts are a pad, a reshape and
// a transpose away from it. That is a linalg.pack, which is not emitted because
// upstream cannot bufferize it. Groups and diagonals are gathered.

#include "opforge/infershape/ops/move/TransData.h"

#include "opforge/ops/linalg/Converters.h"
#include "opforge/ops/linalg/Moves.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>

using namespace mlir;

namespace opforge::npu::upstream {
namespace {

using Part = Factor::Part;

/// One layout of one origin.
class Storage {
public:
  static Result<Storage> create(LoweringContext &ctx, const Shape &origin,
                                const Layout &layout) {
    OPFORGE_ASSIGN(Placement placement, place(origin, layout));
    Storage storage(ctx, origin, layout, std::move(placement));
    if (storage.placement.groupsPerSlab.isUnknown())
      storage.countGroupsAtRunTime();
    return storage;
  }

  Tensor write(const Tensor &x) const {
    return reshape(ctx, isPack() ? pack(x) : scatter(x),
                   placement.storageShape());
  }

  Tensor read(const Tensor &stored) const {
    Tensor x =
        ctx.describe(stored.value, stored.dtype, placement.storageShape());
    if (isPack())
      return unpack(x);
    return gather(ctx, reshape(ctx, x, placement.unfoldedShape()), origin,
                  [&](const Position &at) { return storedAt(at); });
  }

private:
  Storage(LoweringContext &ctx, const Shape &origin, const Layout &layout,
          Placement placement)
      : ctx(ctx), origin(origin), layout(layout),
        placement(std::move(placement)) {}

  const StorageAxis *find(std::string_view factor) const {
    auto axis = llvm::find_if(placement.axes, [&](const StorageAxis &axis) {
      return axis.factor.name == factor;
    });
    return axis == placement.axes.end() ? nullptr : &*axis;
  }

  /// How many positions of a blocked axis each group takes.
  Dim groupSize(const StorageAxis &axis) const {
    if (axis.factor.axis() == 'N')
      return placement.filtersPerGroup;
    return axis.originAxis ? origin[*axis.originAxis] : 1;
  }

  /// Dims have no gcd, but the counts that can fill whole blocks are few.
  void countGroupsAtRunTime() {
    int64_t enough = std::lcm(layout.c0, kFractalRows);
    Dim count = std::min(enough, layout.groups);
    for (int64_t fewer = count.value() - 1; fewer > 0; --fewer)
      if (enough % fewer == 0)
        count = ctx.select(
            mod(fewer * groupSize(*find("C0")), layout.c0) == 0 &&
                mod(fewer * placement.filtersPerGroup, kFractalRows) == 0,
            fewer, count);
    placement.groupsPerSlab = count;
    for (StorageAxis &axis : placement.axes) {
      if (axis.factor.part == Part::Slab)
        axis.size = ceilDiv(layout.groups, count);
      else if (axis.factor.part == Part::Block)
        axis.size = ctx.compute(ceilDiv(count * groupSize(axis), axis.block));
    }
  }

  bool isPack() const {
    return llvm::all_of(placement.axes, [](const StorageAxis &axis) {
      return axis.factor.part == Part::Whole ||
             (axis.originAxis && axis.factor.part != Part::Diagonal);
    });
  }

  /// The origin, padded to whole blocks and then cut into them.
  struct Split {
    Shape padded;
    Shape shape;
    /// The axes of `shape`, in the order that they are stored.
    SmallVector<int64_t> order;
  };

  Split split() const {
    auto stored = llvm::filter_to_vector(placement.axes, [](const auto &axis) {
      return axis.originAxis.has_value();
    });
    Split result{origin, Shape(), SmallVector<int64_t>(stored.size())};
    for (size_t originAxis = 0; originAxis < origin.rank(); ++originAxis) {
      for (auto [axis, place] : llvm::zip_equal(stored, result.order)) {
        if (axis.originAxis != originAxis)
          continue;
        place = result.shape.rank();
        result.shape.append(axis.size);
        if (axis.factor.part == Part::Block)
          result.padded[originAxis] = axis.size * axis.block;
      }
    }
    return result;
  }

  Tensor pack(const Tensor &x) const {
    Split blocks = split();
    Position high;
    for (auto [whole, size] :
         llvm::zip_equal(blocks.padded.dims(), origin.dims()))
      high.push_back(whole - size);
    Tensor padded =
        pad(ctx, x, Position(origin.rank(), 0), high, constant(ctx, x.dtype));
    return transpose(ctx, reshape(ctx, padded, blocks.shape), blocks.order);
  }

  Tensor unpack(const Tensor &x) const {
    Split blocks = split();
    Shape stored;
    for (int64_t axis : blocks.order)
      stored.append(blocks.shape[axis]);
    Tensor ordered = transpose(ctx, reshape(ctx, x, stored),
                               invertPermutationVector(blocks.order));
    return slice(ctx, reshape(ctx, ordered, blocks.padded),
                 Position(origin.rank(), 0), origin);
  }

  /// The unfolded position of the origin's element `at`.
  Position storedAt(const Position &at) const {
    Dim group = layout.groups > 1 ? floorDiv(at[find("N0")->originAxis.value()],
                                             placement.filtersPerGroup)
                                  : 0;
    Dim slab = ctx.compute(floorDiv(group, placement.groupsPerSlab));
    Dim slot = ctx.compute(group - slab * placement.groupsPerSlab);
    Position stored;
    for (const StorageAxis &axis : placement.axes) {
      Dim index = axis.originAxis ? at[*axis.originAxis] : 0;
      if (axis.factor.axis() == 'N')
        index = index - slab * placement.groupsPerSlab * groupSize(axis);
      else if (axis.factor.axis() == 'C')
        index = index + slot * groupSize(axis);
      if (axis.factor.part == Part::Slab)
        index = slab;
      else if (axis.factor.part == Part::Block)
        index = floorDiv(index, axis.block);
      else if (axis.factor.part != Part::Whole)
        index = mod(index, axis.block);
      stored.push_back(index);
    }
    return stored;
  }

  /// The inverse, and whether `stored` holds an element at all.
  std::pair<Position, Condition> originAt(const Position &stored) const {
    // A blocked axis's position within its slab, and its lane, by its letter.
    llvm::SmallDenseMap<char, int> lanes;
    std::map<char, Dim> inSlab;
    Dim slab = 0;
    for (auto [place, axis] : llvm::enumerate(placement.axes)) {
      char name = axis.factor.axis();
      if (axis.factor.part == Part::Slab)
        slab = stored[place];
      else if (axis.factor.part == Part::Block)
        inSlab.emplace(name, stored[place] * axis.block);
      else if (axis.factor.part == Part::Lane)
        inSlab.at(name) = inSlab.at(name) + stored[lanes[name] = place];
    }
    Dim slot =
        layout.groups > 1
            ? ctx.compute(floorDiv(inSlab.at('N'), placement.filtersPerGroup))
            : 0;
    Dim group = slab * placement.groupsPerSlab + slot;
    Condition isElement =
        slot < placement.groupsPerSlab && group < layout.groups;
    Position at(origin.rank(), 0);
    for (auto [axis, place] : llvm::zip_equal(placement.axes, stored)) {
      char name = axis.factor.axis();
      Dim index = place;
      if (axis.factor.part == Part::Diagonal)
        isElement = isElement && index == stored[lanes[name]];
      if (axis.factor.part == Part::Lane) {
        index = inSlab.at(name) - slot * groupSize(axis);
        isElement = isElement && index >= 0 && index < groupSize(axis);
        if (name == 'N')
          index = index + group * groupSize(axis);
      }
      if (axis.originAxis &&
          (axis.factor.part == Part::Lane || axis.factor.part == Part::Whole))
        at[*axis.originAxis] = index;
    }
    return {at, isElement};
  }

  Tensor scatter(const Tensor &x) const {
    Value zero = constant(ctx, x.dtype);
    return generate(ctx, x.dtype, placement.unfoldedShape(),
                    [&](const Position &stored) {
                      auto [at, isElement] = originAt(stored);
                      return extractIf(ctx, isElement, x, at, zero);
                    });
  }

  LoweringContext &ctx;
  const Shape &origin;
  const Layout &layout;
  Placement placement;
};

Status convertTransData(LoweringContext &ctx) {
  OPFORGE_ASSIGN(std::optional<Conversion> conversion, readConversion(ctx));
  if (!conversion)
    return makeError("'x' has a layout that its type does not say; expected a "
                     "type with a layout, or the calls inlined");
  if (conversion->awaitsC0)
    return makeError("'x' has a dynamic last dim, expected a static one or the "
                     "attribute 'c0'");
  const Shape &origin = conversion->origin;
  if (!origin.hasRank() || origin.hasUnknownDim())
    return makeError("the origin shape is {}, expected each size that {} does "
                     "not determine to be static, or to come straight from "
                     "another operator",
                     Shape::fromSizes(origin.toSizes()),
                     conversion->from.storage);
  for (const Layout &layout : {conversion->from, conversion->to}) {
    OPFORGE_ASSIGN(Placement placement, place(origin, layout));
    ctx.getChecks().require(placement.requirement,
                            "{} cannot hold {}, expected size 1 on each axis "
                            "that it lacks, and whole groups",
                            layout, origin);
  }
  OPFORGE_ASSIGN(Shape stored, storageShape(origin, conversion->from));
  for (auto [axis, size, expected] :
       llvm::enumerate(ctx.operand(0).shape.dims(), stored.dims()))
    if (!expected.isUnknown())
      ctx.getChecks().require(
          size == expected, "axis {} of 'x' has size {}, expected {} for {} {}",
          axis, size, expected, conversion->from, origin);
  OPFORGE_ASSIGN(Storage from, Storage::create(ctx, origin, conversion->from));
  OPFORGE_ASSIGN(Storage to, Storage::create(ctx, origin, conversion->to));
  ctx.addResult(to.write(from.read(ctx.operand(0))));
  return {};
}

} // namespace

void registerTransDataConverters(Converters &converters) {
  converters["TransData"] = convertTransData;
}

} // namespace opforge::npu::upstream
