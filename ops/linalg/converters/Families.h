// Each family's converters, under their names in the registry.

#ifndef OPFORGE_OPS_LINALG_CONVERTERS_FAMILIES_H
#define OPFORGE_OPS_LINALG_CONVERTERS_FAMILIES_H

#include "opforge/ops/linalg/Context.h"

#include <llvm/ADT/StringMap.h>

namespace opforge::npu::upstream {

/// The first input of most operators.
constexpr size_t kX = 0;

/// Emits upstream ops, and adds each result to the context. Every rank is
/// known, and the inputs are valid.
using Converter = std::function<Status(LoweringContext &)>;
using Converters = llvm::StringMap<Converter>;

void registerBroadcastConverters(Converters &converters);
void registerConcatConverters(Converters &converters);
void registerContractionConverters(Converters &converters);
void registerElementwiseConverters(Converters &converters);
void registerGatherConverters(Converters &converters);
void registerNormConverters(Converters &converters);
void registerPadConverters(Converters &converters);
void registerReduceConverters(Converters &converters);
void registerReshapeConverters(Converters &converters);
void registerShapeOpConverters(Converters &converters);
void registerSliceConverters(Converters &converters);
void registerSpaceConverters(Converters &converters);
void registerTExpandSConverters(Converters &converters);
void registerTransDataConverters(Converters &converters);
void registerTransposeConverters(Converters &converters);

/// For an op with no converter, if its plan is a static strided map or a view.
Status convertFromPlan(LoweringContext &ctx);

} // namespace opforge::npu::upstream

#endif // OPFORGE_OPS_LINALG_CONVERTERS_FAMILIES_H
