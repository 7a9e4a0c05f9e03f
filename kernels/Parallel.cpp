#include "opforge/kernels/Parallel.h"

#include <omp.h>
#include <algorithm>
#include <exception>

namespace opforge {

int defaultThreadCount() { return omp_get_max_threads(); }

void detail::runShares(int64_t count, int threads, ShareFunction function,
                       const void *state) {
  // An exception that left the region would end the process.
  std::exception_ptr thrown;
#pragma omp parallel num_threads(std::min<int64_t>(threads, count))
  {
    // OpenMP may give fewer threads than were asked for.
    int64_t team = omp_get_num_threads();
    int64_t member = omp_get_thread_num();
    try {
      function(state, count * member / team, count * (member + 1) / team);
    } catch (...) {
#pragma omp critical
      thrown = std::current_exception();
    }
  }
  if (thrown)
    std::rethrow_exception(thrown);
}

} // namespace opforge
