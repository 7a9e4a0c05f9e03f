// The C functions that compiled code calls. Libraries on users' disks call them
// too, so none of them can ever change. The first failure sticks in the frame,
// and later calls do nothing.

#ifndef OPFORGE_KERNELS_RUNTIME_RUNTIME_H
#define OPFORGE_KERNELS_RUNTIME_RUNTIME_H

#include <cstdint>

extern "C" {

/// The tensors of one call.
struct OpforgeFrame;

/// A tensor as outlined code sees it, which is how MLIR lays out an unranked
/// memref. The descriptor holds the start of the allocation, the data, an
/// offset of 0, the sizes and the strides.
struct OpforgeOperand {
  int64_t rank;
  const int64_t *descriptor;
};

using OpforgeEntry = void (*)(OpforgeFrame *frame);
using OpforgeOutlined = void (*)(OpforgeFrame *frame,
                                 const OpforgeOperand *inputs);

// Each of these runs entry `index` of one of the program's tables.
void opforge_launch(OpforgeFrame *frame, int64_t index);
void opforge_check(OpforgeFrame *frame, int64_t index);
void opforge_move(OpforgeFrame *frame, int64_t index);
void opforge_call(OpforgeFrame *frame, int64_t index);

/// The i1 in a slot, as 0 or 1. After a failure it is 0, which ends loops.
int64_t opforge_test(OpforgeFrame *frame, int64_t slot);

// The rest are for outlined code.

/// Null if there is no memory. What is not released is, when the code returns.
void *opforge_allocate(OpforgeFrame *frame, int64_t bytes);
void opforge_release(OpforgeFrame *frame, void *memory);
/// Hands over a packed result, which lives on although its memory is released.
void opforge_result(OpforgeFrame *frame, int64_t index, int64_t rank,
                    const int64_t *descriptor);
/// The code then returns at once.
void opforge_fail(OpforgeFrame *frame, const char *message);
}

#endif // OPFORGE_KERNELS_RUNTIME_RUNTIME_H
