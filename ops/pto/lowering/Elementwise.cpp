// A chain of elementwise ops as a tile program. Its intermediates never leave
// the buffer.

#include "opforge/ops/ir/Types.h"
#include "opforge/ops/pto/lowering/Schemes.h"

using namespace mlir;

namespace opforge::pto {
namespace {

constexpr DTypeSet kFloats{DType::F16, DType::BF16, DType::F32};

class ChainBuilder {
public:
  ChainBuilder(KernelBuilder &builder, ChainLoops given)
      : builder(builder), chain(std::move(given)) {}

  void build(const TileGrid &grid) {
    builder.forEachTile(grid, [&](std::vector<Span> spans) {
      box = std::move(spans);
      Ints extents = grid.extents;
      if (box.size() == 1) {
        box.insert(box.begin(), {0, 1, 1});
        extents.insert(extents.begin(), 1);
        for (ChainLoops::Step &step : chain.steps)
          step.loops.axes.insert(step.loops.axes.begin(),
                                 {1, Ints(step.inputs.size())});
      }
      outStrides = denseStrides(extents);
      rowAxis = longestOuterAxis(box);
      constexpr int64_t kWidest = sizeof(float);
      mostColumns = std::min(box.back().most, builder.getTileBytes() / kWidest);
      if (KernelBuilder::isPitch(outStrides[rowAxis], 1, kWidest))
        mostRows = builder.rowsFor(box[rowAxis].most, mostColumns, kWidest);
      chunks.assign(box.size(), {0, 1});
      walk(0);
    });
  }

private:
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

  Value tileIn(const Place &place, Type element, bool hasRows = true,
               bool hasColumns = true) {
    return builder.tile(place,
                        KernelBuilder::tileFor(element, hasRows ? mostRows : 1,
                                               hasColumns ? mostColumns : 1),
                        hasRows ? chunks[rowAxis].count : 1,
                        hasColumns ? chunks.back().count : 1);
  }

  /// An input of the launch, repeated to fill the chunk.
  Value load(const ChainLoops::Step &step, size_t operand) {
    auto strideOf = [&](size_t axis) {
      return step.loops.axes[axis].inputStrides[operand];
    };
    Value memory = builder.argument(step.inputs[operand]);
    Type element = elementOf(memory);
    bool hasRows = strideOf(rowAxis) != 0 || mostRows == 1;
    bool hasColumns = strideOf(box.size() - 1) != 0;
    Value tile = tileIn(builder.acquire(kInputRings[operand]), element, hasRows,
                        hasColumns);
    builder.load(tile, {memory, offsetOf(strideOf), strideOf(rowAxis)});
    if (!hasColumns) {
      Value wider = tileIn(builder.buffer(fmt::format("wider{}", operand)),
                           element, hasRows);
      RowExpandOp::create(builder, wider, std::exchange(tile, wider));
    }
    if (!hasRows) {
      Value taller =
          tileIn(builder.buffer(fmt::format("taller{}", operand)), element);
      ColumnExpandOp::create(builder, taller, std::exchange(tile, taller));
    }
    return tile;
  }

  Value convert(Value tile, Type element, const Place &place) {
    Value converted = tileIn(place, element);
    ConvertOp::create(builder, converted, tile);
    return converted;
  }

  Value computeStep(const ChainLoops::Step &step,
                    function_ref<Place()> takePlace) {
    const ElementwiseLoops &loops = step.loops;
    Type result = npu::toElementType(loops.outputType, builder.getContext());
    bool isCast = loops.op == "Cast";
    bool isNative = !isCast && loops.outputType != DType::BF16 &&
                    llvm::count(loops.inputTypes, loops.outputType) == 2;
    Type computed = isNative ? result : builder.getF32Type();

    SmallVector<Value, 2> operands;
    for (auto [operand, value] : llvm::enumerate(step.inputs)) {
      Value tile = value < chain.numInputs ? load(step, operand)
                                           : results[value - chain.numInputs];
      if (cast<TileType>(tile.getType()).getElementType() != computed)
        tile = convert(tile, computed,
                       isCast && result == computed
                           ? takePlace()
                           : builder.buffer(fmt::format("widened{}", operand)));
      operands.push_back(tile);
    }
    Value tile = operands.front();
    if (!isCast) {
      tile = tileIn(result == computed ? takePlace() : builder.buffer("exact"),
                    computed);
      if (loops.op == "Add")
        AddOp::create(builder, tile, operands[0], operands[1]);
      else if (loops.op == "Sub")
        SubOp::create(builder, tile, operands[0], operands[1]);
      else
        MulOp::create(builder, tile, operands[0], operands[1]);
    }
    if (result != computed)
      tile = convert(tile, result, takePlace());
    for (auto [operand, value] : llvm::enumerate(step.inputs))
      if (value < chain.numInputs)
        builder.release(kInputRings[operand]);
    return tile;
  }

  void computeChunk() {
    for (const ChainLoops::Step &step : chain.steps)
      results.push_back(computeStep(step, [&] {
        return &step == &chain.steps.back()
                   ? builder.acquire(kOutputRing)
                   : builder.buffer(fmt::format("step{}", results.size()));
      }));
    builder.store({builder.argument(chain.numInputs),
                   offsetOf([&](size_t axis) { return outStrides[axis]; }),
                   outStrides[rowAxis]},
                  results.back());
    builder.release(kOutputRing);
  }

  KernelBuilder &builder;
  ChainLoops chain;
  std::vector<Span> box;
  Ints outStrides;
  size_t rowAxis = 0;
  int64_t mostRows = 1;
  int64_t mostColumns = 1;
  /// By axis.
  std::vector<Chunk> chunks;
  /// By step.
  SmallVector<Value> results;
};

} // namespace

Status checkElementwise(const ElementwiseLoops &loops) {
  bool isCast = loops.op == "Cast";
  if (!isCast && loops.op != "Add" && loops.op != "Sub" && loops.op != "Mul")
    return makeError("{} has no tile program, expected Add, Sub, Mul or Cast "
                     "among the elementwise ops",
                     loops.op);
  DTypeSet covered =
      isCast ? kFloats : kFloats | DTypeSet{DType::I16, DType::I32};
  for (DType dtype :
       llvm::concat<const DType>(loops.inputTypes, ArrayRef(loops.outputType)))
    if (!covered.contains(dtype))
      return makeError(
          "{} has the element type {}, expected {} in a tile program", loops.op,
          dtype, covered);
  return {};
}

void buildChain(KernelBuilder &builder, const ChainLoops &chain,
                const TileGrid &grid) {
  ChainBuilder(builder, chain).build(grid);
}

} // namespace opforge::pto
