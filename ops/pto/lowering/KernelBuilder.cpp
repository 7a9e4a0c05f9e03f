#include "opforge/ops/pto/lowering/KernelBuilder.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

using namespace mlir;

namespace opforge::pto {

Value Index::get(ImplicitLocOpBuilder &at) const {
  return value ? value : arith::ConstantIndexOp::create(at, constant);
}

template <typename Op>
Index Index::apply(Index a, Index b, int64_t (*fold)(int64_t, int64_t)) {
  ImplicitLocOpBuilder *at = a.builder ? a.builder : b.builder;
  if (!at)
    return fold(a.constant, b.constant);
  Value left = a.get(*at);
  return {*at, at->createOrFold<Op>(left, b.get(*at))};
}

Index operator+(Index a, Index b) {
  return Index::apply<arith::AddIOp>(
      a, b, [](int64_t x, int64_t y) { return x + y; });
}
Index operator-(Index a, Index b) {
  return Index::apply<arith::SubIOp>(
      a, b, [](int64_t x, int64_t y) { return x - y; });
}
Index operator*(Index a, Index b) {
  return Index::apply<arith::MulIOp>(
      a, b, [](int64_t x, int64_t y) { return x * y; });
}
Index operator/(Index a, Index b) {
  return Index::apply<arith::DivSIOp>(
      a, b, [](int64_t x, int64_t y) { return x / y; });
}
Index operator%(Index a, Index b) {
  return Index::apply<arith::RemSIOp>(
      a, b, [](int64_t x, int64_t y) { return x % y; });
}
Index min(Index a, Index b) {
  return Index::apply<arith::MinSIOp>(
      a, b, [](int64_t x, int64_t y) { return std::min(x, y); });
}
Index max(Index a, Index b) {
  return Index::apply<arith::MaxSIOp>(
      a, b, [](int64_t x, int64_t y) { return std::max(x, y); });
}

Index ifBelow(Index a, Index b, Index below, Index other) {
  ImplicitLocOpBuilder *at = a.builder ? a.builder : b.builder;
  if (!at)
    return a.constant < b.constant ? below : other;
  Value left = a.get(*at);
  Value holds =
      arith::CmpIOp::create(*at, arith::CmpIPredicate::slt, left, b.get(*at));
  Value first = below.get(*at);
  return {*at, arith::SelectOp::create(*at, holds, first, other.get(*at))};
}

int64_t totalBytes(const BufferNeeds &needs) {
  int64_t bytes = 0;
  for (const auto &[name, need] : needs)
    bytes += need.bytes * need.copies;
  return bytes;
}

KernelBuilder::KernelBuilder(func::FuncOp kernel, int64_t tileBytes,
                             BufferNeeds known)
    : ImplicitLocOpBuilder(kernel.getLoc(), kernel.getContext()),
      kernel(kernel), tileBytes(tileBytes), known(std::move(known)) {
  setInsertionPointToStart(kernel.addEntryBlock());
  prologueEnd = BlockIdxOp::create(*this, getIndexType());
}

void KernelBuilder::inPrologue(function_ref<void()> body) {
  InsertionGuard guard(*this);
  setInsertionPoint(prologueEnd);
  body();
}

void KernelBuilder::forEachTile(const TileGrid &grid,
                                function_ref<void(std::vector<Span>)> body) {
  Index cores = wrap(BlockNumOp::create(*this, getIndexType()));
  Index first = wrap(prologueEnd->getResult(0));
  if (tilesBefore > 0)
    first = (first + cores - tilesBefore % cores) % cores;
  tilesBefore += grid.numTiles;
  Value begin = first.get(*this);
  auto loop = scf::ForOp::create(*this, begin, Index(grid.numTiles).get(*this),
                                 cores.get(*this));
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());

  std::vector<Span> box;
  int64_t inner = grid.numTiles;
  for (auto [extent, size] : llvm::zip_equal(grid.extents, grid.tile)) {
    int64_t count = divideCeil(extent, size);
    bool isOutermost = inner == grid.numTiles;
    inner /= count;
    if (count == 1) {
      box.push_back({0, extent, extent});
      continue;
    }
    Index number = wrap(loop.getInductionVar()) / inner;
    Index start = (isOutermost ? number : number % count) * size;
    box.push_back(
        {start, extent % size == 0 ? start + size : min(start + size, extent),
         size});
  }
  body(std::move(box));
}

void KernelBuilder::forEachChunk(Span span, int64_t step,
                                 function_ref<void(Chunk)> body) {
  if (span.most <= step && !span.mayBeEmpty)
    return body({span.begin, span.most == 1 ? 1 : span.end - span.begin});
  Value begin = span.begin.get(*this);
  Value end = span.end.get(*this);
  auto loop = scf::ForOp::create(*this, begin, end, Index(step).get(*this));
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  Index first = wrap(loop.getInductionVar());
  body({first, step == 1 ? 1 : min(span.end - first, step)});
}

void KernelBuilder::ifZero(Index number, function_ref<void()> then,
                           function_ref<void()> otherwise) {
  if (number.is(0))
    return then();
  Value value = number.get(*this);
  auto branch =
      scf::IfOp::create(*this,
                        arith::CmpIOp::create(*this, arith::CmpIPredicate::eq,
                                              value, Index(0).get(*this)),
                        /*withElseRegion=*/true);
  InsertionGuard guard(*this);
  setInsertionPointToStart(branch.thenBlock());
  then();
  setInsertionPointToStart(branch.elseBlock());
  otherwise();
}

Place KernelBuilder::buffer(const std::string &name) {
  needs.try_emplace(name);
  return {name, totalBytes({known.begin(), known.find(name)})};
}

Place KernelBuilder::acquire(const Ring &ring) {
  if (!rings.contains(ring.name))
    inPrologue([&] {
      int64_t firstFlag =
          2 * llvm::count_if(rings, [&](const auto &entry) {
            return entry.second.ring.consumer == ring.consumer &&
                   entry.second.ring.producer == ring.producer;
          });
      Value variable =
          memref::AllocaOp::create(*this, MemRefType::get({}, getIndexType()));
      memref::StoreOp::create(*this, Index(0).get(*this), variable);
      for (int64_t slot : {0, 1})
        SetFlagOp::create(*this, ring.consumer, ring.producer,
                          Index(firstFlag + slot).get(*this));
      rings.emplace(ring.name, RingState{ring, variable, firstFlag});
    });
  RingState &state = rings.at(ring.name);
  state.slot = wrap(memref::LoadOp::create(*this, state.variable));
  WaitFlagOp::create(*this, ring.consumer, ring.producer,
                     (state.slot + state.firstFlag).get(*this))
      ->setAttr(kRingAttr, getStringAttr(ring.name));
  Place place = buffer(ring.name);
  needs[ring.name].copies = 2;
  if (known.contains(ring.name))
    place.address = state.slot * known.at(ring.name).bytes + place.address;
  return place;
}

void KernelBuilder::release(const Ring &ring) {
  RingState &state = rings.at(ring.name);
  SetFlagOp::create(*this, ring.consumer, ring.producer,
                    (state.slot + state.firstFlag).get(*this))
      ->setAttr(kRingAttr, getStringAttr(ring.name));
  memref::StoreOp::create(*this, (1 - state.slot).get(*this), state.variable);
}

void KernelBuilder::finish() {
  for (const auto &[name, state] : rings)
    for (int64_t slot : {0, 1})
      WaitFlagOp::create(*this, state.ring.consumer, state.ring.producer,
                         Index(state.firstFlag + slot).get(*this));
  func::ReturnOp::create(*this);
}

TileType KernelBuilder::tileFor(Type element, int64_t rows, int64_t columns) {
  // The valid region stays dynamic, since A2/A3 mishandles some static ones.
  return TileType::get(
      element.getContext(), rows,
      alignUp(columns, 8 * kBlockBytes / element.getIntOrFloatBitWidth()),
      element, ShapedType::kDynamic, ShapedType::kDynamic, Order::RowMajor,
      PadValue::Null);
}

int64_t KernelBuilder::rowsFor(int64_t rows, int64_t columns,
                               int64_t elementBytes) const {
  return std::clamp<int64_t>(tileBytes /
                                 alignUp(columns * elementBytes, kBlockBytes),
                             1, std::min(rows, kRowLimit - 1));
}

Value KernelBuilder::tile(const Place &place, TileType type, Index rows,
                          Index columns) {
  int64_t &bytes = needs[place.name].bytes;
  bytes = std::max(bytes, type.getBytes());
  return AssignOp::create(*this, type, place.name, place.address.get(*this),
                          ValueRange{rows.get(*this), columns.get(*this)});
}

bool KernelBuilder::isPitch(int64_t pitch, int64_t columns,
                            int64_t elementBytes) {
  return pitch >= columns && std::in_range<int32_t>(pitch * elementBytes);
}

Value KernelBuilder::view(const Window &window, Value tile) {
  auto assign = tile.getDefiningOp<AssignOp>();
  TileType type = assign.getType();
  Value one = Index(1).get(*this);
  // The pitch of a single row means nothing, but must be valid.
  Value pitch =
      Index(type.getRows() == 1 ? type.getColumns() : window.pitch).get(*this);
  return ViewOp::create(
      *this, ViewType::get(context, type.getElementType(), type.getOrder()),
      window.memory, window.offset.get(*this), assign.getValid()[0],
      assign.getValid()[1], type.isRowMajor() ? pitch : one,
      type.isRowMajor() ? one : pitch);
}

void KernelBuilder::load(Value tile, const Window &window) {
  LoadOp::create(*this, tile, view(window, tile));
}

void KernelBuilder::store(const Window &window, Value tile) {
  StoreOp::create(*this, view(window, tile), tile);
}

Value KernelBuilder::constant(Type element, uint64_t bits) {
  APInt number(element.getIntOrFloatBitWidth(), bits, /*isSigned=*/false,
               /*implicitTrunc=*/true);
  TypedAttr attr;
  if (auto real = dyn_cast<FloatType>(element))
    attr = getFloatAttr(element, APFloat(real.getFloatSemantics(), number));
  else
    attr = getIntegerAttr(element, number);
  Value &value = constants[attr];
  if (!value)
    inPrologue([&] { value = arith::ConstantOp::create(*this, attr); });
  return value;
}

Value KernelBuilder::scalarOf(Value memory) {
  Value &value = scalars[memory];
  if (!value)
    inPrologue([&] {
      value = memref::LoadOp::create(*this, memory, Index(0).get(*this));
    });
  return value;
}

Value KernelBuilder::filled(Value scalar, TileType type, Index rows,
                            Index columns) {
  auto [entry, isNew] =
      fills.try_emplace(scalar, fmt::format("fill{}", fills.size()));
  Place place = buffer(entry->second);
  if (isNew && known.contains(place.name))
    inPrologue([&] {
      int64_t count = known.at(place.name).bytes / type.getElementBytes();
      ExpandsOp::create(
          *this, tile(place, tileFor(scalar.getType(), 1, count), 1, count),
          scalar);
    });
  return tile(place, type, rows, columns);
}

void KernelBuilder::fitForReversal(int64_t &rows, int64_t &columns) const {
  // The scalar unit writes the indices one by one.
  constexpr int64_t kMostIndices = 1024;
  int64_t most =
      std::clamp<int64_t>(tileBytes / sizeof(int32_t), 16, kMostIndices);
  columns = std::min(columns, most);
  rows = std::clamp<int64_t>(most / alignUp(columns, 16), 1, rows);
}

/// Indices that reverse whole rows of a tile of `type`.
Place KernelBuilder::reversalTable(TileType type) {
  int64_t pitch = type.getColumns();
  std::string name = fmt::format("reversal{}", pitch);
  bool isNew = !needs.contains(name);
  Place place = buffer(name);
  if (isNew && known.contains(name))
    inPrologue([&] {
      int64_t count = known.at(name).bytes / sizeof(int32_t);
      Value table = tile(place, tileFor(getI32Type(), 1, count), 1, count);
      forEach({0, count, count}, [&](Index at) {
        Value source = (at + (pitch - 1) - at % pitch * 2).get(*this);
        SetValueOp::create(
            *this, table, at.get(*this),
            arith::IndexCastOp::create(*this, getI32Type(), source));
      });
    });
  return place;
}

void KernelBuilder::reverse(Value result, Value source) {
  auto assign = source.getDefiningOp<AssignOp>();
  TileType type = assign.getType();
  auto indicesIn = [&](const Place &place) {
    return tile(place, tileFor(getI32Type(), type.getRows(), type.getColumns()),
                wrap(assign.getValid()[0]), wrap(assign.getValid()[1]));
  };
  Value table = indicesIn(reversalTable(type));
  Value indices = indicesIn(buffer("indices"));
  Value shift = (wrap(assign.getValid()[1]) - type.getColumns()).get(*this);
  AddScalarOp::create(*this, indices, table,
                      arith::IndexCastOp::create(*this, getI32Type(), shift));
  GatherOp::create(*this, result, source, indices, indicesIn(buffer("tmp")));
}

} // namespace opforge::pto
