// Checks of an op's ranks, sizes and element types that many rules make.

#ifndef OPFORGE_INFERSHAPE_COMMON_MATCHING_H
#define OPFORGE_INFERSHAPE_COMMON_MATCHING_H

#include "opforge/infershape/Infer.h"

namespace opforge {

/// The shape of an input that must have this rank.
Result<Shape> shapeOfRank(const InferContext &ctx, size_t input, size_t rank);

/// Requires two dims to be equal, and gives the better known. An input of
/// unknown rank has unknown dims.
Result<Dim> matchDims(const InferContext &ctx, InputAxis a, InputAxis b);

/// Requires an input to have the element type of input 0.
Status requireSameType(const InferContext &ctx, size_t input);

/// An attribute that names the type of indices or sizes.
Result<DType> readIndexType(const InferContext &ctx, std::string_view name,
                            DType absent = DType::I64);

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_COMMON_MATCHING_H
