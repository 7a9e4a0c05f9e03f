// Checks that an op's inputs fit each other.

#ifndef OPFORGE_INFERSHAPE_COMMON_MATCHING_H
#define OPFORGE_INFERSHAPE_COMMON_MATCHING_H

#include "opforge/infershape/Infer.h"

namespace opforge {

/// The shape of an input that must have this rank.
Result<Shape> shapeOfRank(const InferContext &ctx, size_t input, size_t rank);

/// Requires two dims to be equal, and gives the better known. An input of
/// unknown rank has unknown dims.
Result<Dim> matchDims(const InferContext &ctx, InputAxis a, InputAxis b);

Status requireSameType(const InferContext &ctx, size_t input, size_t model);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_COMMON_MATCHING_H
