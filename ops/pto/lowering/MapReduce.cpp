// An element program as a tile program. Its intermediates never leave the
// buffer.

#include "opforge/ops/ir/Types.h"
#include "opforge/ops/pto/lowering/Schemes.h"

using namespace mlir;

namespace opforge::pto {
namespace {

using ProgramStep = ElementProgram::Step;

/// The instruction for a primitive, and the types that it takes.
struct TileInstruction {
  void (*emit)(KernelBuilder &, Value result, ValueRange operands) = nullptr;
  DTypeSet dtypes;
};

template <typename Op>
void emitInstruction(KernelBuilder &builder, Value result,
                     ValueRange operands) {
  SmallVector<Value, 3> tiles{result};
  llvm::append_range(tiles, operands);
  Op::create(builder, TypeRange(), tiles);
}

TileInstruction findInstruction(Primitive primitive) {
  using enum Primitive;
  constexpr DTypeSet kArithmetic{DType::F16, DType::F32, DType::I16,
                                 DType::I32};
  switch (primitive) {
  case Add:
    return {emitInstruction<AddOp>, kArithmetic};
  case Sub:
    return {emitInstruction<SubOp>, kArithmetic};
  case Mul:
    return {emitInstruction<MulOp>, kArithmetic};
  case Cast:
    return {emitInstruction<ConvertOp>, {DType::F16, DType::BF16, DType::F32}};
  case Div:
  case FloorDiv:
  case FloorMod:
  case Mod:
  case Pow:
  case Maximum:
  case Minimum:
  case Clip:
  case Neg:
  case Abs:
  case Sign:
  case Sqrt:
  case Rsqrt:
  case Exp:
  case Log:
  case Sin:
  case Cos:
  case Tanh:
  case Erf:
  case Floor:
  case Ceil:
  case Round:
  case Equal:
  case NotEqual:
  case Less:
  case LessEqual:
  case And:
  case Or:
  case Not:
  case Select:
    break;
  }
  return {};
}

/// By value: how many results and steps that are needed use it.
std::vector<size_t> countUses(const ElementProgram &program) {
  std::vector<size_t> uses(program.steps.size());
  for (size_t result : program.results)
    ++uses[result];
  for (size_t value = uses.size(); value-- > 0;)
    if (uses[value] > 0)
      for (size_t operand : program.steps[value].operands)
        ++uses[operand];
  return uses;
}

Status checkStep(const ElementProgram &program, const ProgramStep &step) {
  if (step.as<Reduction>())
    return makeError("has no tile program, expected no reduction in one");
  if (const auto *constant = step.as<ElementProgram::Constant>()) {
    // C++ has no literal for a NaN's bits, and the vendor's simulator no bf16.
    double number = toDouble(decodeScalar(constant->bits, step.dtype));
    if (step.dtype == DType::BF16 || !std::isfinite(number))
      return makeError("has the {} constant {}, expected a finite one that is "
                       "not bf16 in a tile program",
                       step.dtype, number);
  }
  DTypeSet dtypes = findInstruction(Primitive::Add).dtypes |
                    findInstruction(Primitive::Cast).dtypes;
  if (const auto *primitive = step.as<Primitive>()) {
    TileInstruction instruction = findInstruction(*primitive);
    if (!instruction.emit)
      return makeError("has no tile program: it needs the primitive {}, "
                       "expected only Add, Sub, Mul and Cast",
                       infoOf(*primitive).name);
    if (*primitive == Primitive::Cast)
      dtypes = instruction.dtypes;
  }
  for (DType dtype :
       {step.operands.empty() ? step.dtype
                              : program.steps[step.operands[0]].dtype,
        step.dtype})
    if (!dtypes.contains(dtype))
      return makeError("has the element type {}, expected {} in a tile program",
                       dtype, dtypes);
  return {};
}

class MapReduceBuilder {
public:
  MapReduceBuilder(KernelBuilder &builder, const MapReduceLoops &nest,
                   size_t numInputs)
      : builder(builder), nest(nest), steps(nest.program.steps),
        numInputs(numInputs), axes(nest.axes), uses(countUses(nest.program)),
        tiles(steps.size()) {}

  void build(const TileGrid &grid) {
    builder.forEachTile(grid, [&](std::vector<Span> spans) {
      box = std::move(spans);
      Ints extents = grid.extents;
      if (box.size() == 1) {
        box.insert(box.begin(), {0, 1, 1});
        extents.insert(extents.begin(), 1);
        axes.insert(axes.begin(), {1, Ints(nest.reads.size())});
      }
      outStrides = denseStrides(extents);
      rowAxis = longestOuterAxis(box);
      mostColumns = std::min(box.back().most, builder.getTileBytes() / kWidest);
      if (canTransferRows())
        mostRows = builder.rowsFor(box[rowAxis].most, mostColumns, kWidest);
      chunks.assign(box.size(), {0, 1});
      walk(0);
    });
  }

private:
  static constexpr int64_t kWidest = sizeof(float);

  bool canTransferRows() const {
    for (auto [pitch, step] :
         llvm::zip_equal(axes[rowAxis].strides, axes.back().strides))
      if (pitch != 0 &&
          !KernelBuilder::isPitch(pitch, step == 0 ? 1 : mostColumns, kWidest))
        return false;
    return KernelBuilder::isPitch(outStrides[rowAxis], 1, kWidest);
  }

  void walk(size_t axis) {
    if (axis == box.size())
      return computeChunk();
    int64_t step = axis == rowAxis ? mostRows : 1;
    builder.forEachChunk(box[axis], axis + 1 == box.size() ? mostColumns : step,
                         [&](Chunk chunk) {
                           chunks[axis] = chunk;
                           walk(axis + 1);
                         });
  }

  Index offsetOf(function_ref<int64_t(size_t)> strideOf) const {
    Index offset = 0;
    for (size_t axis = 0; axis < chunks.size(); ++axis)
      if (strideOf(axis) != 0)
        offset = offset + chunks[axis].first * strideOf(axis);
    return offset;
  }

  Type elementFor(size_t value) const {
    return npu::toElementType(steps[value].dtype, builder.getContext());
  }

  Value tileIn(const Place &place, Type element, bool hasRows = true,
               bool hasColumns = true) {
    return builder.tile(place,
                        KernelBuilder::tileFor(element, hasRows ? mostRows : 1,
                                               hasColumns ? mostColumns : 1),
                        hasRows ? chunks[rowAxis].count : 1,
                        hasColumns ? chunks.back().count : 1);
  }

  /// One of the program's inputs, repeated to fill the chunk.
  Value load(size_t read, const Place &place, size_t operand) {
    auto strideOf = [&](size_t axis) { return axes[axis].strides[read]; };
    Value memory = builder.argument(nest.reads[read].input.value());
    Type element = elementOf(memory);
    bool hasRows = strideOf(rowAxis) != 0 || mostRows == 1;
    bool hasColumns = strideOf(box.size() - 1) != 0;
    Value tile = tileIn(place, element, hasRows, hasColumns);
    builder.load(tile, {memory, offsetOf(strideOf) + nest.reads[read].offset,
                        strideOf(rowAxis)});
    if (!hasColumns) {
      Value wider = tileIn(builder.buffer(fmt::format("wider{}", operand)),
                           element, hasRows);
      RowExpandOp::create(builder, wider, tile);
      tile = wider;
    }
    if (!hasRows) {
      Value taller =
          tileIn(builder.buffer(fmt::format("taller{}", operand)), element);
      ColumnExpandOp::create(builder, taller, tile);
      tile = taller;
    }
    return tile;
  }

  /// For a value that is no input.
  Value tileOf(size_t value) {
    const auto *constant = steps[value].as<ElementProgram::Constant>();
    if (!constant)
      return tiles[value];
    return builder.filled(
        builder.constant(elementFor(value), constant->bits),
        KernelBuilder::tileFor(elementFor(value), mostRows, mostColumns),
        chunks[rowAxis].count, chunks.back().count);
  }

  /// The first buffer that holds no value which is still needed.
  Place takeBuffer(size_t value) {
    auto *holder =
        llvm::find_if(holders, [&](size_t other) { return uses[other] == 0; });
    if (holder == holders.end())
      holder = &holders.emplace_back();
    *holder = value;
    return builder.buffer(fmt::format("value{}", holder - holders.begin()));
  }

  /// An input is loaded anew for each step that reads it.
  void compute(size_t value, function_ref<Place()> takePlace) {
    const ProgramStep &step = steps[value];
    SmallVector<Value, 2> operands;
    for (auto [index, operand] : llvm::enumerate(step.operands)) {
      const auto *input = steps[operand].as<ElementProgram::Input>();
      operands.push_back(
          input ? load(input->index, builder.acquire(kInputRings[index]), index)
                : tileOf(operand));
    }
    tiles[value] = tileIn(takePlace(), elementFor(value));
    findInstruction(*step.as<Primitive>())
        .emit(builder, tiles[value], operands);
    for (auto [index, operand] : llvm::enumerate(step.operands)) {
      --uses[operand];
      if (steps[operand].as<ElementProgram::Input>())
        builder.release(kInputRings[index]);
    }
  }

  void computeChunk() {
    for (size_t value = 0; value < steps.size(); ++value) {
      if (uses[value] == 0)
        continue;
      bool isResult = llvm::is_contained(nest.program.results, value);
      bool isOnlyStored =
          isResult && uses[value] == 1 && steps[value].as<Primitive>();
      if (steps[value].as<Primitive>())
        compute(value, [&] {
          return isOnlyStored ? builder.acquire(kOutputRing)
                              : takeBuffer(value);
        });
      for (auto [result, write] :
           llvm::zip_equal(nest.program.results, nest.writes))
        if (result == value)
          store(value, write.output);
      if (isOnlyStored)
        builder.release(kOutputRing);
    }
  }

  void store(size_t value, size_t output) {
    const auto *input = steps[value].as<ElementProgram::Input>();
    Value tile =
        input ? load(input->index, builder.buffer("copied"), 0) : tileOf(value);
    builder.store({builder.argument(numInputs + output),
                   offsetOf([&](size_t axis) { return outStrides[axis]; }),
                   outStrides[rowAxis]},
                  tile);
    --uses[value];
  }

  KernelBuilder &builder;
  const MapReduceLoops &nest;
  const std::vector<ProgramStep> &steps;
  size_t numInputs;
  /// At least two.
  std::vector<StridedAxis> axes;
  std::vector<Span> box;
  Ints outStrides;
  size_t rowAxis = 0;
  int64_t mostRows = 1;
  int64_t mostColumns = 1;
  /// By axis.
  std::vector<Chunk> chunks;
  /// By value: the uses that are still to come, and its tile.
  std::vector<size_t> uses;
  SmallVector<Value> tiles;
  /// The last value in each buffer.
  SmallVector<size_t> holders;
};

} // namespace

Result<MapReduceLoops> legalizeMapReduce(MapReduceLoops nest) {
  ElementProgram &program = nest.program;
  for (size_t value = 0; value < program.steps.size(); ++value) {
    ProgramStep &step = program.steps[value];
    const ProgramStep &narrow = program.steps[program.beforeWidening(value)];
    const auto *constant = narrow.as<ElementProgram::Constant>();
    // The chip computes in f16, with the one rounding that f32 would have.
    if (std::optional<ProgramStep> half = program.asHalfStep(value);
        half && half->dtype == DType::F16)
      step = *half;
    else if (constant && narrow.dtype == DType::BF16 &&
             step.dtype == DType::F32)
      step = {ElementProgram::Constant{*encodeScalar(
                  decodeScalar(constant->bits, narrow.dtype), step.dtype)},
              step.dtype};
  }
  std::vector<size_t> uses = countUses(program);
  // Steps come after their inputs, but a missing primitive is the likelier
  // cause.
  for (size_t value = uses.size(); value-- > 0;)
    if (uses[value] > 0)
      OPFORGE_TRY(checkStep(program, program.steps[value]));
  return nest;
}

void buildMapReduce(KernelBuilder &builder, const MapReduceLoops &nest,
                    const TileGrid &grid, size_t numInputs) {
  MapReduceBuilder(builder, nest, numInputs).build(grid);
}

} // namespace opforge::pto
