#include "opforge/ops/import/onnx/flow/Sequences.h"

#include "opforge/registry/Axes.h"

using namespace mlir;

namespace opforge::npu::importer {
namespace {

int64_t knownRank(const Shape &shape) { return std::ssize(shape.dims()); }

Tensor inOneRow(Builder &ops, const Tensor &x) {
  return ops.reshape(x, ops.ints(-1));
}

/// An i64 scalar.
Tensor extentOf(Builder &ops, const Tensor &x, int64_t axis) {
  return ops.gather(ops.shapeOf(x), ops.scalar(axis));
}

/// These two work along the last axis.
Tensor sumOfLast(Builder &ops, const Tensor &x) {
  return ops.op("ReduceSum", {x, ops.ints(-1)});
}

Tensor productOfLast(Builder &ops, const Tensor &x) {
  return ops.op("ReduceProd", {x, ops.ints(-1)});
}

Tensor runningSum(Builder &ops, const Tensor &vector) {
  return ops.op("Cumsum", {vector, ops.scalar(0)});
}

/// `others`, a shape or a matrix of shapes, with `size` on one axis.
Tensor withSizeAt(Builder &ops, const Tensor &others, int64_t rank,
                  int64_t axis, const Tensor &size) {
  SmallVector<Scalar> isAt(rank, Scalar(int64_t{0}));
  isAt[axis] = int64_t{1};
  return ops.op("SelectV2",
                {ops.constant(DType::I1, rank, isAt), size, others});
}

Tensor fromFront(Builder &ops, const Tensor &position, const Tensor &length) {
  return ops.op("SelectV2", {ops.op("Less", {position, ops.scalar(0)}),
                             ops.op("Add", {position, length}), position});
}

/// The rows of `x` from `first` on, or the `count` rows from there. A run
/// checks that it has them.
Tensor rowsOf(Builder &ops, const Tensor &x, const Tensor &first,
              std::optional<Tensor> count = {}) {
  Ints rest(knownRank(x.shape()) - 1, 0);
  Tensor offsets = ops.concat({inOneRow(ops, first), ops.ints(rest)});
  std::ranges::fill(rest, -1);
  return ops.op("Slice",
                {x, offsets,
                 ops.concat({count ? inOneRow(ops, *count) : ops.ints(-1),
                             ops.ints(rest)})});
}

/// A tensor seen as [outer, total, inner], whose middle axis is cut into pieces
/// of `widths`. Packing puts its row (o, t) of `inner` elements at
/// `outer * start + o * width + t - start`, by the piece that holds t.
struct PackedRows {
  /// [outer * total, inner].
  Tensor shape;
  /// One for each row.
  Tensor places;
};

PackedRows placeRows(Builder &ops, const Tensor &shape, int64_t axis,
                     const Tensor &widths) {
  Tensor outer = productOfLast(ops, ops.slice(shape, 0, axis));
  Tensor total = ops.gather(shape, ops.scalar(axis));
  Tensor inner = productOfLast(ops, ops.slice(shape, axis + 1, kMaxRank));
  Tensor ends = runningSum(ops, widths);
  Tensor t = ops.countTo(total);
  // Row t is in the piece after all those that end at t or before.
  Tensor none =
      ops.op("Fill", {ops.op("Add", {total, ops.ints(1)}), ops.scalar(0)});
  Tensor endingAt =
      ops.op("ScatterElements", {none, ends, ops.ones(ops.shapeOf(ends))},
             {{"reduction", "add"}});
  Tensor piece = ops.slice(runningSum(ops, endingAt), 0, -1);
  Tensor width = ops.gather(widths, piece);
  Tensor start = ops.op("Sub", {ops.gather(ends, piece), width});
  Tensor atFirst =
      ops.op("Add", {ops.op("Mul", {outer, start}), ops.op("Sub", {t, start})});
  Tensor o = ops.unsqueeze(ops.countTo(outer), {1});
  return {ops.concat({inOneRow(ops, ops.op("Mul", {outer, total})),
                      inOneRow(ops, inner)}),
          inOneRow(ops, ops.op("Add", {atFirst, ops.op("Mul", {o, width})}))};
}

bool hasEqualPieces(const Bundle &cut) {
  return cut.parts[Bundle::kPieces].shape().rank() == 0;
}

/// The size of each piece of a cut.
Tensor widthsOf(Builder &ops, const Bundle &cut) {
  const Tensor &pieces = cut.parts[Bundle::kPieces];
  if (!hasEqualPieces(cut))
    return pieces;
  Tensor total = extentOf(ops, cut.parts[Bundle::kWhole], cut.axis);
  Tensor starts = ops.op("Range", {ops.scalar(0), total, pieces});
  return ops.op("Minimum", {pieces, ops.op("Sub", {total, starts})});
}

std::vector<Tensor> packList(Builder &ops, ArrayRef<Tensor> items, DType dtype,
                             int64_t rank) {
  Tensor usual = ops.ints(Ints(rank, 0));
  Tensor summed = usual;
  SmallVector<Tensor, 0> elements{ops.constant(dtype, 0, {})};
  SmallVector<Tensor, 0> shapes{ops.constant(DType::I64, {0, rank}, {})};
  for (const Tensor &item : items) {
    elements.push_back(inOneRow(ops, item));
    usual = ops.shapeOf(item);
    shapes.push_back(ops.unsqueeze(usual, {0}));
    summed = ops.op("Add", {summed, usual});
  }
  return {ops.concat(elements), ops.concat(shapes), usual, summed};
}

std::vector<Tensor> packCut(Builder &ops, const Bundle &cut) {
  const Tensor &x = cut.parts[Bundle::kWhole];
  Tensor length = lengthOf(ops, cut);
  if (!cut.keepsAxis) {
    Tensor stack = moveAxis(ops, x, cut.axis, 0);
    Tensor usual = ops.slice(ops.shapeOf(stack), 1, kMaxRank);
    return {inOneRow(ops, stack),
            ops.op("Expand", {usual, ops.concat({inOneRow(ops, length),
                                                 ops.shapeOf(usual)})}),
            usual, ops.op("Mul", {usual, length})};
  }
  Tensor shape = ops.shapeOf(x);
  Tensor widths = widthsOf(ops, cut);
  Tensor elements = x;
  if (cut.axis > 0) {
    PackedRows rows = placeRows(ops, shape, cut.axis, widths);
    elements = ops.reshape(x, rows.shape);
    elements = ops.op("TensorScatterUpdate",
                      {elements, ops.unsqueeze(rows.places, {1}), elements});
  }
  auto onAxis = [&](const Tensor &others, const Tensor &size) {
    return withSizeAt(ops, others, knownRank(x.shape()), cut.axis, size);
  };
  return {inOneRow(ops, elements), onAxis(shape, ops.unsqueeze(widths, {1})),
          onAxis(shape, sumOfLast(ops, ops.slice(widths, 0, 1))),
          onAxis(ops.op("Mul", {shape, length}), shape)};
}

/// Packed, in a form that `other` could join.
Result<Bundle> packFor(Node &node, const Bundle &sequence,
                       const Tensor *other = nullptr) {
  if (sequence.isEmptyList() && !other)
    return node.unsupported("its sequence is empty");
  Shape item = sequence.isEmptyList() ? other->shape() : sequence.itemShape();
  Bundle form = packedForm(other ? other->dtype() : sequence.dtype,
                           other ? join(item, other->shape()) : item);
  if (!form.isStorable())
    return node.unsupported("a sequence that only a run can index is not "
                            "supported unless its tensors have one rank");
  return packSequence(node, sequence, form);
}

/// The position in a list from the front, if import knows it. It may be as far
/// as `reach` past the last item.
Result<std::optional<int64_t>>
listPosition(const Bundle &sequence, const Tensor &position, int64_t reach) {
  int64_t length = std::ssize(sequence.parts);
  std::optional<Ints> known =
      position.value ? position.constants() : Ints{length - 1 + reach};
  if (sequence.kind != Bundle::Kind::List || !known)
    return std::nullopt;
  int64_t at = known->front();
  if (length + reach == 0)
    return makeError("has an empty sequence, expected at least 1 tensor");
  if (at < -length || at >= length + reach)
    return makeError("'position' is {}, expected {} to {}", at, -length,
                     length + reach - 1);
  return at < 0 ? at + length : at;
}

Tensor pieceAt(Builder &ops, const Bundle &cut, const Tensor &position) {
  const Tensor &x = cut.parts[Bundle::kWhole];
  const Tensor &pieces = cut.parts[Bundle::kPieces];
  if (!cut.keepsAxis)
    return ops.gather(x, position, cut.axis);
  if (hasEqualPieces(cut) && pieces.constants() == Ints{1})
    return ops.gather(x, inOneRow(ops, position), cut.axis);
  // This checks the position.
  Tensor width = ops.gather(widthsOf(ops, cut), position);
  Tensor start;
  if (hasEqualPieces(cut)) {
    start =
        ops.op("Mul", {fromFront(ops, position, lengthOf(ops, cut)), pieces});
    width =
        ops.op("Minimum",
               {pieces, ops.op("Sub", {extentOf(ops, x, cut.axis), start})});
  } else {
    start =
        ops.op("Sub", {ops.gather(runningSum(ops, pieces), position), width});
  }
  int64_t rank = knownRank(x.shape());
  return ops.op("Slice",
                {x, withSizeAt(ops, ops.scalar(0), rank, cut.axis, start),
                 withSizeAt(ops, ops.scalar(-1), rank, cut.axis,
                            ops.op("Maximum", {width, ops.scalar(0)}))});
}

/// A packed sequence with `removed` items at `at` replaced by `added`, which is
/// packed too.
Bundle splice(Builder &ops, Bundle packed, const Tensor &at, int64_t removed,
              ArrayRef<Tensor> added) {
  Tensor &elements = packed.parts[Bundle::kElements];
  Tensor &shapes = packed.parts[Bundle::kShapes];
  Tensor zero = ops.scalar(0);
  Tensor resume = ops.op("Add", {at, ops.scalar(removed)});
  auto elementsBefore = [&](const Tensor &item) {
    return sumOfLast(ops, productOfLast(ops, rowsOf(ops, shapes, zero, item)));
  };
  elements = ops.concat({rowsOf(ops, elements, zero, elementsBefore(at)),
                         added[Bundle::kElements],
                         rowsOf(ops, elements, elementsBefore(resume))});
  shapes = ops.concat({rowsOf(ops, shapes, zero, at), added[Bundle::kShapes],
                       rowsOf(ops, shapes, resume)});
  return packed;
}

} // namespace

Bundle packSequence(Builder &ops, const Bundle &sequence, const Bundle &form) {
  Bundle packed = packedForm(form.dtype, form.item);
  if (sequence.kind == Bundle::Kind::List)
    packed.parts =
        packList(ops, sequence.parts, form.dtype, knownRank(form.item));
  else
    packed.parts = sequence.kind == Bundle::Kind::Cut ? packCut(ops, sequence)
                                                      : sequence.parts;
  return packed;
}

Tensor lengthOf(Builder &ops, const Bundle &sequence) {
  if (sequence.kind == Bundle::Kind::List)
    return ops.scalar(std::ssize(sequence.parts));
  if (sequence.kind == Bundle::Kind::Packed)
    return extentOf(ops, sequence.parts[Bundle::kShapes], 0);
  return extentOf(ops, widthsOf(ops, sequence), 0);
}

Result<Bundle> cutIntoSequence(Node &node, const Tensor &x,
                               const Tensor &pieces, int64_t axis,
                               bool keepsAxis) {
  Bundle cut{Bundle::Kind::Cut, {x, pieces}, x.dtype()};
  OPFORGE_ASSIGN(cut.axis, node.axisOf(x, axis));
  OPFORGE_ASSIGN(size_t rank, node.rankOf(pieces));
  std::optional<Ints> known = pieces.constants();
  if (rank > 1)
    return makeError("'split' has rank {}, expected 0 or 1", rank);
  int64_t least = rank == 0 ? 1 : 0;
  for (int64_t size : known.value_or(Ints()))
    if (size < least)
      return makeError("'split' has the size {}, expected at least {}", size,
                       least);
  cut.keepsAxis = keepsAxis;

  Dim whole = x.shape()[cut.axis];
  Dim count = rank == 1 ? pieces.shape()[0] : Dim::unknown();
  if (rank == 0 && known)
    count = ceilDiv(whole, known->front());
  if (!count.isConstant() || count.is(0) || count.value() > kMaxTrackedValues) {
    // Splitting in one checks that the sizes cover the axis.
    if (rank == 1)
      cut.parts[Bundle::kWhole] = node.op(
          "SplitV",
          {x, inOneRow(node, sumOfLast(node, pieces)), node.scalar(cut.axis)},
          {{"num_split", 1}});
    OPFORGE_TRY(node.getStatus());
    return cut;
  }
  Bundle list{Bundle::Kind::List,
              node.results("SplitV",
                           {x, widthsOf(node, cut), node.scalar(cut.axis)},
                           {{"num_split", count.value()}}),
              x.dtype()};
  if (!keepsAxis)
    for (Tensor &item : list.parts)
      item = node.squeeze(item, {cut.axis});
  return list;
}

Result<Tensor> itemAt(Node &node, const Bundle &sequence,
                      const Tensor &position) {
  // A loop's body is first read with the sequence that enters it.
  if (sequence.isEmptyList())
    return node.unsupported("its sequence is empty");
  OPFORGE_ASSIGN(std::optional<int64_t> at,
                 listPosition(sequence, position, 0));
  if (at)
    return sequence.parts[*at];
  if (sequence.kind == Bundle::Kind::Cut)
    return pieceAt(node, sequence, position);

  OPFORGE_ASSIGN(Bundle packed, packFor(node, sequence));
  const Tensor &shapes = packed.parts[Bundle::kShapes];
  Tensor shape = node.gather(shapes, position);
  if (sequence.kind == Bundle::Kind::List) {
    // This changes nothing, but shows the sizes on which all items agree.
    auto extreme = [&](const char *name) {
      return node.op(name, {shapes, node.ints(0)});
    };
    shape =
        node.op("Minimum", {node.op("Maximum", {shape, extreme("ReduceMin")}),
                            extreme("ReduceMax")});
  }
  Tensor count = productOfLast(node, shape);
  Tensor end =
      node.gather(runningSum(node, productOfLast(node, shapes)), position);
  Tensor elements = rowsOf(node, packed.parts[Bundle::kElements],
                           node.op("Sub", {end, count}), count);
  return node.withShape(node.reshape(elements, shape), packed.item);
}

Result<Bundle> insertItem(Node &node, const Bundle &sequence,
                          const Tensor &item, const Tensor &position) {
  if (item.dtype() != sequence.dtype && !item.isTypeGuessed)
    return makeError("'tensor' has element type {}, expected {} (that of the "
                     "sequence)",
                     item.dtype(), sequence.dtype);
  OPFORGE_ASSIGN(std::optional<int64_t> at,
                 listPosition(sequence, position, 1));
  if (at) {
    Bundle longer = sequence;
    longer.parts.insert(longer.parts.begin() + *at, item);
    return longer;
  }
  OPFORGE_ASSIGN(Bundle packed, packFor(node, sequence, &item));
  Tensor shape = node.shapeOf(item);
  std::array added{inOneRow(node, item), node.unsqueeze(shape, {0})};
  OPFORGE_TRY(node.getStatus());
  if (position.value)
    packed =
        splice(node, packed, fromFront(node, position, lengthOf(node, packed)),
               0, added);
  else
    for (size_t part : {Bundle::kElements, Bundle::kShapes})
      packed.parts[part] = node.concat({packed.parts[part], added[part]});
  packed.parts[Bundle::kUsualShape] = shape;
  packed.parts[Bundle::kSummedShape] =
      node.op("Add", {packed.parts[Bundle::kSummedShape], shape});
  return packed;
}

Result<Bundle> eraseItem(Node &node, const Bundle &sequence,
                         const Tensor &position) {
  if (sequence.isEmptyList())
    return node.unsupported("its sequence is empty");
  OPFORGE_ASSIGN(std::optional<int64_t> at,
                 listPosition(sequence, position, 0));
  if (at) {
    Bundle shorter = sequence;
    shorter.parts.erase(shorter.parts.begin() + *at);
    return shorter;
  }
  OPFORGE_ASSIGN(Bundle packed, packFor(node, sequence));
  Tensor given = position.value ? position : node.scalar(-1);
  Tensor summed =
      node.op("Sub", {packed.parts[Bundle::kSummedShape],
                      node.gather(packed.parts[Bundle::kShapes], given)});
  OPFORGE_TRY(node.getStatus());
  packed = splice(node, packed, fromFront(node, given, lengthOf(node, packed)),
                  1, packList(node, {}, packed.dtype, knownRank(packed.item)));
  packed.parts[Bundle::kSummedShape] = summed;
  // The mean is the size on which the rest agree, if they do.
  packed.parts[Bundle::kUsualShape] = node.op(
      "FloorDiv",
      {summed, node.op("Maximum", {lengthOf(node, packed), node.scalar(1)})});
  return packed;
}

Result<Tensor> joinItems(Node &node, const Bundle &sequence, int64_t axis,
                         bool isNewAxis) {
  if (sequence.isEmptyList())
    return node.unsupported("its sequence is empty");
  if (sequence.kind == Bundle::Kind::List) {
    std::vector<Tensor> items = sequence.parts;
    for (size_t index = 0; isNewAxis && index < items.size(); ++index)
      items[index] = node.unsqueeze(items[index], {axis});
    return node.concat(items, axis);
  }
  size_t rank = sequence.itemShape().rank();
  OPFORGE_ASSIGN(size_t fromStart,
                 normalizeAxis(axis, rank + (isNewAxis ? 1 : 0)));
  axis = static_cast<int64_t>(fromStart);
  if (sequence.kind == Bundle::Kind::Cut && sequence.keepsAxis != isNewAxis &&
      (isNewAxis || axis == sequence.axis))
    return moveAxis(node, sequence.parts[Bundle::kWhole], sequence.axis, axis);

  OPFORGE_ASSIGN(Bundle packed, packFor(node, sequence));
  const Tensor &elements = packed.parts[Bundle::kElements];
  const Tensor &usual = packed.parts[Bundle::kUsualShape];
  if (isNewAxis) {
    Tensor length = inOneRow(node, lengthOf(node, packed));
    return moveAxis(node, node.reshape(elements, node.concat({length, usual})),
                    0, axis);
  }
  Tensor shape = withSizeAt(node, usual, static_cast<int64_t>(rank), axis,
                            packed.parts[Bundle::kSummedShape]);
  if (axis == 0)
    return node.reshape(elements, shape);
  PackedRows rows = placeRows(
      node, shape, axis,
      node.gather(packed.parts[Bundle::kShapes], node.scalar(axis), 1));
  return node.reshape(
      node.gather(node.reshape(elements, rows.shape), rows.places), shape);
}

} // namespace opforge::npu::importer
