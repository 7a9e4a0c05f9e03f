// oneDNN's reorder, as a peer for format conversions.

#ifndef OPFORGE_TESTS_BENCHMARKS_REORDER_H
#define OPFORGE_TESTS_BENCHMARKS_REORDER_H

#include "opforge/infershape/ops/move/TransData.h"

#include <functional>

namespace opforge {

using ReorderCall = std::function<void()>;

/// oneDNN has two element types of each width. Their speeds differ, and either
/// would move the bits.
constexpr size_t kReorderVariants = 2;

/// The same conversion, between these buffers.
ReorderCall makeReorder(const Conversion &conversion, DType dtype,
                        size_t variant, std::byte *input, std::byte *output);

} // namespace opforge

#endif // OPFORGE_TESTS_BENCHMARKS_REORDER_H
