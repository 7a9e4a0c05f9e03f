// The C functions that compiled code calls. The first failure sticks in the
// frame, and later calls do nothing.

#ifndef OPFORGE_KERNELS_RUNTIME_H
#define OPFORGE_KERNELS_RUNTIME_H

#include <cstdint>

extern "C" {

/// The tensors of one call.
struct OpforgeFrame;

/// Runs entry `index` of the program's launches.
void opforge_launch(OpforgeFrame *frame, int64_t index);

/// Tests entry `index` of the program's checks.
void opforge_check(OpforgeFrame *frame, int64_t index);
}

#endif // OPFORGE_KERNELS_RUNTIME_H
