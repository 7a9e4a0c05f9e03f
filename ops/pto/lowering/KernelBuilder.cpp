#include "opforge/ops/pto/lowering/KernelBuilder.h"

#include "opforge/ops/ir/Types.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>

using namespace mlir;

namespace opforge::pto {

using chip::Patch;
using chip::widthOf;

static DType dtypeOf(Value memory) {
  return *npu::toDType(cast<MemRefType>(memory.getType()).getElementType());
}

KernelBuilder::KernelBuilder(func::FuncOp kernel,
                             const chip::KernelClass &signature,
                             const chip::Block *known)
    : BlockBuilder(kernel, known), kernel(kernel),
      numInputs(signature.inputs.size()), numOutputs(signature.outputs.size()) {
}

Place KernelBuilder::addBuffer(const std::string &name, int64_t bytes,
                               TileKind kind) {
  int64_t &used = usedBytes[static_cast<size_t>(bufferOf(kind))];
  used += bytes;
  return {name, used - bytes, bytes};
}

Ring *KernelBuilder::addRing(const std::string &name, int64_t bytes,
                             Pipe producer, Pipe consumer, TileKind kind,
                             int64_t numSlots) {
  if (bytes == 0)
    return nullptr;
  int64_t firstId = 0;
  for (const Ring &other : rings)
    if (other.producer == producer && other.consumer == consumer)
      firstId += other.numSlots;
  Place all = addBuffer(name, numSlots * bytes, kind);
  Ring &ring = rings.emplace_back(Place{name, all.address, bytes}, producer,
                                  consumer, numSlots, firstId);
  if (numSlots > 1)
    ring.variable =
        memref::AllocaOp::create(*this, MemRefType::get({}, getIndexType()));
  for (int64_t slot = 0; slot < numSlots; ++slot)
    SetFlagOp::create(*this, consumer, producer,
                      Index(firstId + slot).get(*this));
  return &ring;
}

Place KernelBuilder::acquire(Ring &ring) {
  if (ring.variable)
    ring.slot = wrap(memref::LoadOp::create(*this, ring.variable));
  WaitFlagOp::create(*this, ring.consumer, ring.producer,
                     (ring.slot + ring.firstId).get(*this))
      ->setAttr(kRingAttr, getStringAttr(ring.first.name));
  return ring.first.from(ring.slot * ring.first.bytes);
}

void KernelBuilder::release(Ring &ring) {
  SetFlagOp::create(*this, ring.consumer, ring.producer,
                    (ring.slot + ring.firstId).get(*this))
      ->setAttr(kRingAttr, getStringAttr(ring.first.name));
  if (ring.variable)
    memref::StoreOp::create(*this, (1 - ring.slot).get(*this), ring.variable);
}

void KernelBuilder::writeBoth(const Ring &ring,
                              function_ref<void(const Place &)> write) {
  for (int64_t slot : {0, 1})
    write({ring.first.name, ring.first.address + slot * ring.first.bytes,
           ring.first.bytes});
}

void KernelBuilder::finish() {
  for (const Ring &ring : rings)
    for (int64_t slot = 0; slot < ring.numSlots; ++slot)
      WaitFlagOp::create(*this, ring.consumer, ring.producer,
                         Index(ring.firstId + slot).get(*this));
  func::ReturnOp::create(*this);
}

Value KernelBuilder::pick(size_t first, size_t count, Index number) {
  if (number.known() || count == 1)
    return kernel.getArgument(first + number.known().value_or(0));
  // Tensors of different sizes are chosen among as memrefs of any size.
  auto anySize = [&](size_t index) -> Value {
    Value memory = kernel.getArgument(first + index);
    auto type = cast<MemRefType>(memory.getType());
    return createOrFold<memref::CastOp>(type.clone({ShapedType::kDynamic}),
                                        memory);
  };
  Value chosen = anySize(0);
  for (size_t index = 1; index < count; ++index) {
    Value matches = arith::CmpIOp::create(
        *this, arith::CmpIPredicate::eq, number.get(*this),
        Index(static_cast<int64_t>(index)).get(*this));
    chosen = arith::SelectOp::create(*this, matches, anySize(index), chosen);
  }
  return chosen;
}

TileType KernelBuilder::tileType(DType dtype, int64_t rows, int64_t columns,
                                 Order order) {
  return TileType::get(getContext(), rows, columns,
                       npu::toElementType(dtype, getContext()),
                       ShapedType::kDynamic, ShapedType::kDynamic, order,
                       PadValue::Null, TileKind::Vec);
}

Value KernelBuilder::assign(const Place &place, TileType type, Index rows,
                            Index columns) {
  Value address = place.address.get(*this);
  return AssignOp::create(*this, type, place.name, address,
                          {rows.get(*this), columns.get(*this)});
}

Value KernelBuilder::row(const Place &place, DType dtype, Index count) {
  return assign(
      place, tileType(dtype, 1, place.bytes / widthOf(dtype), Order::RowMajor),
      1, count);
}

Value KernelBuilder::rows(const Place &place, DType dtype, int64_t pitch,
                          Index count, Index columns) {
  if (pitch == 0)
    return row(place, dtype, columns);
  int64_t most = std::min(place.bytes / widthOf(dtype) / pitch, kRowLimit - 1);
  return assign(place, tileType(dtype, most, pitch, Order::RowMajor), count,
                columns);
}

Value KernelBuilder::column(const Place &place, DType dtype, Index count) {
  return assign(
      place,
      tileType(dtype, place.bytes / widthOf(dtype), 1, Order::ColumnMajor),
      count, 1);
}

SmallVector<Value> KernelBuilder::getAll(ArrayRef<Index> numbers) {
  return llvm::map_to_vector(numbers,
                             [&](Index number) { return number.get(*this); });
}

Value KernelBuilder::cubeTile(const Place &place, TileKind kind, DType dtype,
                              std::array<int64_t, 2> room,
                              ArrayRef<Index> valid, Order order) {
  auto type = TileType::get(
      getContext(), room[0], room[1], npu::toElementType(dtype, getContext()),
      ShapedType::kDynamic, ShapedType::kDynamic, order, PadValue::Null, kind);
  Value address = place.address.get(*this);
  return AssignOp::create(*this, type, place.name, address, getAll(valid));
}

Value KernelBuilder::view(Value memory, const Window &window, Index pitch) {
  auto type = ViewType::get(getContext(),
                            cast<MemRefType>(memory.getType()).getElementType(),
                            Order::RowMajor);
  SmallVector<Value> operands =
      getAll({window.offset, window.rows, window.columns, pitch, 1});
  operands.insert(operands.begin(), memory);
  return ViewOp::create(*this, type, operands);
}

void KernelBuilder::load(const Place &place, Value memory, Record<Patch> patch,
                         const Trips &trips, const chip::Pitches &pitches) {
  Window window = locate(patch, trips);
  Value source = view(memory, window, patch[&Patch::pitch]);
  choose(window.bufferPitch, pitches, [&](int64_t pitch) {
    LoadOp::create(
        *this, rows(place, dtypeOf(memory), pitch, window.rows, window.columns),
        source);
  });
}

void KernelBuilder::store(const Place &place, Value memory, Record<Patch> patch,
                          const Trips &trips, const chip::Pitches &pitches) {
  Window window = locate(patch, trips);
  Value result = view(memory, window, patch[&Patch::pitch]);
  choose(window.bufferPitch, pitches, [&](int64_t pitch) {
    StoreOp::create(
        *this, result,
        rows(place, dtypeOf(memory), pitch, window.rows, window.columns));
  });
}

void KernelBuilder::loadRow(const Place &place, Value memory, Index offset,
                            Index count) {
  Value source = view(memory, {offset, 1, count, 0}, count);
  LoadOp::create(*this, row(place, dtypeOf(memory), count), source);
}

void KernelBuilder::loadTable(const Place &place, Record<chip::List> table) {
  if (place.bytes == 0)
    return;
  Index count = table[&chip::List::count];
  ifLess(0, count, [&] {
    loadRow(place, tablesArgument(), table[&chip::List::first], count);
  });
}

Operation *KernelBuilder::emit(Instruction instruction, ValueRange operands) {
  OperationState state(getLoc(),
                       fmt::format("pto.{}", infoOf(instruction).mnemonic));
  state.addOperands(operands);
  return OpBuilder::create(state);
}

void KernelBuilder::convert(const Place &to, DType toType, const Place &from,
                            DType fromType, Index count, Rounding rounding) {
  Value result = row(to, toType, count);
  ConvertOp::create(*this, result, row(from, fromType, count), rounding);
}

Value KernelBuilder::constant(DType dtype, uint64_t bits) {
  Type type = npu::toElementType(dtype, getContext());
  APInt pattern(storageBits(dtype), bits, /*isSigned=*/false,
                /*implicitTrunc=*/true);
  if (auto real = dyn_cast<FloatType>(type))
    return arith::ConstantFloatOp::create(
        *this, real, APFloat(real.getFloatSemantics(), pattern));
  return arith::ConstantOp::create(*this, getIntegerAttr(type, pattern));
}

void KernelBuilder::fill(const Place &place, DType dtype, Index count,
                         Index bits) {
  auto known = static_cast<uint64_t>(bits.known().value_or(0));
  // C++ has no literal for a NaN's bits, and pto-isa's simulator may lack bf16.
  bool isLiteral = bits.known() && dtype != DType::BF16 &&
                   std::isfinite(toDouble(decodeScalar(known, dtype)));
  if (!isLiteral && kindOf(dtype) == DTypeKind::Float)
    dtype = dtype == DType::F32 ? DType::I32 : DType::I16;
  Value scalar = bits.known()
                     ? constant(dtype, known)
                     : arith::IndexCastOp::create(
                           *this, npu::toElementType(dtype, getContext()),
                           bits.get(*this));
  ExpandsOp::create(*this, row(place, dtype, count), scalar);
}

void KernelBuilder::gather(const Place &to, const Place &from,
                           const Place &table, const Place &scratch,
                           DType dtype, Index count) {
  int64_t most = to.bytes / widthOf(dtype);
  emit(Instruction::Gather,
       {row(to, dtype, count), row(from, dtype, from.bytes / widthOf(dtype)),
        row(table.first(most, DType::I32), DType::I32, count),
        row(scratch.first(most, DType::I32), DType::I32, count)});
}

void KernelBuilder::gatherBlocks(const Place &to, const Place &from,
                                 const Place &table, DType dtype, Index count) {
  int64_t lanes = chip::kRepeatBytes / widthOf(dtype);
  Index repeats = divideUp(count, lanes);
  emit(Instruction::GatherBlocks,
       {row(to, dtype, repeats * lanes),
        row(from, dtype, from.bytes / widthOf(dtype)),
        row(table.first(to.bytes / kBlockBytes, DType::UI32), DType::UI32,
            repeats * (chip::kRepeatBytes / kBlockBytes))});
}

} // namespace opforge::pto
