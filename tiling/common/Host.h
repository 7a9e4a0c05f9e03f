// What the host's target and its kernels both assume.

#ifndef OPFORGE_TILING_COMMON_HOST_H
#define OPFORGE_TILING_COMMON_HOST_H

#include <cstdint>

namespace opforge {

/// Waking a host thread takes about as long as moving this much.
constexpr int64_t kMinBytesPerThread = 128 << 10;

} // namespace opforge

#endif // OPFORGE_TILING_COMMON_HOST_H
