#include "opforge/kernels/nn/OpenMp.h"

#include <omp.h>
#include <sched.h>

#include <vector>

namespace opforge {

int openMpThreadCount() { return omp_get_max_threads(); }

void useAllOpenMpPlaces() {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> cores(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data());
    for (int core : cores)
      CPU_SET(core, &allowed);
  }
  if (CPU_COUNT(&allowed) > 0)
    sched_setaffinity(0, sizeof(allowed), &allowed);
}

// The count belongs to the calling thread, so the host's others are not
// affected.
WithoutOpenMpThreads::WithoutOpenMpThreads() { omp_set_num_threads(1); }
WithoutOpenMpThreads::~WithoutOpenMpThreads() { omp_set_num_threads(before); }

} // namespace opforge
