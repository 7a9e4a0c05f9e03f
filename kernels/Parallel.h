// The one place that starts threads.

#ifndef OPFORGE_KERNELS_PARALLEL_H
#define OPFORGE_KERNELS_PARALLEL_H

#include <cstdint>

namespace opforge {

/// The usable cores, or OMP_NUM_THREADS.
int defaultThreadCount();

namespace detail {
using ShareFunction = void (*)(const void *state, int64_t begin, int64_t end);
void runShares(int64_t count, int threads, ShareFunction function,
               const void *state);
} // namespace detail

/// Cuts [0, count) into one contiguous share for each thread, and calls
/// `work(begin, end)` on each. One thread means a plain call. The caller takes
/// any share that no other thread has started, so shares must not wait for each
/// other.
template <typename Work>
void parallelFor(int64_t count, int threads, const Work &work) {
  if (threads <= 1 || count <= 1)
    return work(int64_t{0}, count);
  auto call = [](const void *state, int64_t begin, int64_t end) {
    (*static_cast<const Work *>(state))(begin, end);
  };
  detail::runShares(count, threads, call, &work);
}

} // namespace opforge

#endif // OPFORGE_KERNELS_PARALLEL_H
