// A tile program for each kind of plan. A kernel's arguments are its launch's
// inputs and then its outputs.

#ifndef OPFORGE_OPS_PTO_LOWERING_SCHEMES_H
#define OPFORGE_OPS_PTO_LOWERING_SCHEMES_H

#include "opforge/ops/pto/lowering/KernelBuilder.h"
#include "opforge/tiling/common/MapReduce.h"
#include "opforge/tiling/maps/GatherMap.h"

namespace opforge::pto {

void buildMove(KernelBuilder &builder, const Plan &plan, size_t numInputs);

/// For f32, f16 and bf16.
void buildGatherSum(KernelBuilder &builder, const Plan &plan, size_t numInputs);

/// The nest as `buildMapReduce` takes it. Fails, naming the primitive or the
/// type, if it has no tile program.
Result<MapReduceLoops> legalizeMapReduce(MapReduceLoops nest);
void buildMapReduce(KernelBuilder &builder, const MapReduceLoops &nest,
                    const TileGrid &grid, size_t numInputs);

/// Of the axes before the last, the first that makes a tile the most rows.
inline size_t longestOuterAxis(llvm::ArrayRef<Span> box) {
  return std::ranges::max_element(box.begin(), box.end() - 1, {}, &Span::most) -
         box.begin();
}

inline mlir::Type elementOf(mlir::Value memory) {
  return llvm::cast<mlir::MemRefType>(memory.getType()).getElementType();
}

inline int64_t bytesOf(mlir::Type element) {
  return element.getIntOrFloatBitWidth() / 8;
}

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_LOWERING_SCHEMES_H
