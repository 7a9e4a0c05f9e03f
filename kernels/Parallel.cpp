#include "opforge/kernels/Parallel.h"

#include <omp.h>
#include <algorithm>

namespace opforge {

int defaultThreadCount() { return omp_get_max_threads(); }

void runShares(int64_t count, int threads, ShareFunction function,
               const void *state) {
#pragma omp parallel num_threads(std::min<int64_t>(threads, count)) default(   \
        none) firstprivate(count, function, state)
  {
    // OpenMP may give fewer threads than were asked for.
    int64_t team = omp_get_num_threads();
    int64_t member = omp_get_thread_num();
    function(state, count * member / team, count * (member + 1) / team);
  }
}

} // namespace opforge
