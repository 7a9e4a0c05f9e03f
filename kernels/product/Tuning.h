// The constants that decide the speed of f32 convolutions and matrix products.

#ifndef OPFORGE_KERNELS_PRODUCT_TUNING_H
#define OPFORGE_KERNELS_PRODUCT_TUNING_H

#include <cstdint>

namespace opforge::product_tuning {

/// A tile of sums has this many rows, of 2 vectors each, or 4 with AVX-512.
/// That fills the registers.
constexpr int64_t kTileRows = 6;
/// The terms that are summed in registers. Their part of a panel stays in the
/// L1 cache. Shorter sums also round less.
constexpr int64_t kBlockTerms = 256;
/// The rows that pass a panel together stay in the L2 cache.
constexpr int64_t kRowBlockBytes = 128 << 10;
/// Fewer rows would not repay fetching a panel.
constexpr int64_t kLeastBlockRows = 36;
constexpr int64_t kMostBlockRows = 1024;
/// The results that wait for an epilogue stay in the L2 cache.
constexpr int64_t kMostBlockColumns = 384;
constexpr int64_t kResultBlockBytes = 192 << 10;
/// The right operand's columns that are packed at a time.
constexpr int64_t kPackedBytes = 1 << 20;
/// Each thread packs at least a panel, which more terms would make huge.
constexpr int64_t kMostPackedTerms = 1 << 16;
/// The most that the padded copy of a block's windows may take.
constexpr int64_t kMostBandBytes = 16 << 20;
/// Reading an operand from another core's cache or from memory, in products.
constexpr double kReadCost = 8;

// Winograd's convolution.

/// With fewer channels, the transforms cost more than they save.
constexpr int64_t kLeastWinogradChannels = 32;
/// Transforming a filter costs as much as using it on this many tiles.
constexpr int64_t kFilterTransformTiles = 4;
/// The transformed tiles of one block.
constexpr int64_t kWinogradBlockBytes = 512 << 10;
constexpr int64_t kLeastWinogradTiles = 56;

// Attention.

/// The scores that are held at a time.
constexpr int64_t kScoreBlockBytes = 32 << 10;
constexpr int64_t kLeastScoreRows = 24;

} // namespace opforge::product_tuning

#endif // OPFORGE_KERNELS_PRODUCT_TUNING_H
