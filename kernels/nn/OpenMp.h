// All that we ask of the OpenMP runtime that oneDNN brings. No OpenMP thread is
// ever started.

#ifndef OPFORGE_KERNELS_NN_OPENMP_H
#define OPFORGE_KERNELS_NN_OPENMP_H

namespace opforge {

/// The usable cores, or OMP_NUM_THREADS.
int openMpThreadCount();

/// Under OMP_PROC_BIND the runtime pins the main thread to one core, which new
/// threads inherit. This lets the calling thread use every core again.
void useAllOpenMpPlaces();

/// While it lives, oneDNN does its work on the calling thread alone.
class WithoutOpenMpThreads {
public:
  WithoutOpenMpThreads();
  WithoutOpenMpThreads(const WithoutOpenMpThreads &) = delete;
  WithoutOpenMpThreads &operator=(const WithoutOpenMpThreads &) = delete;
  ~WithoutOpenMpThreads();

private:
  int before = openMpThreadCount();
};

} // namespace opforge

#endif // OPFORGE_KERNELS_NN_OPENMP_H
