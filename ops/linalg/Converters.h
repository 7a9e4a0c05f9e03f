// The converters to upstream ops, by the operators' names in the registry. Each
// converters/Name.cpp defines `void registerNameConverters(Converters &)`, and
// the build finds it.

#ifndef OPFORGE_OPS_LINALG_CONVERTERS_H
#define OPFORGE_OPS_LINALG_CONVERTERS_H

#include "opforge/ops/linalg/Context.h"

#include <llvm/ADT/StringMap.h>

namespace opforge::npu::upstream {

/// The first input of most operators.
constexpr size_t kX = 0;

/// Emits upstream ops, and adds each result to the context. Every rank is
/// known, and the inputs are valid.
using Converter = std::function<Status(LoweringContext &)>;
using Converters = llvm::StringMap<Converter>;

/// By the operator's converter, or else from its program, its decomposition or
/// its plan.
Status convertOperator(LoweringContext &ctx);

/// Whether one of the first three serves it, and so any shape.
bool hasConversion(const OpDef &def);

/// For an op that `isMapReduce`.
Status convertMapReduce(LoweringContext &ctx);
/// If its plan is a static strided map or a view.
Status convertFromPlan(LoweringContext &ctx);

} // namespace opforge::npu::upstream

#endif // OPFORGE_OPS_LINALG_CONVERTERS_H
