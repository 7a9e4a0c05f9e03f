#include "opforge/kernels/runtime/Runtime.h"

#include "opforge/kernels/runtime/Frame.h"
#include "opforge/registry/support/Guarded.h"

using namespace opforge;

namespace {

/// Runs a step unless an earlier one failed. No exception gets past it, since
/// compiled code has nothing to unwind with.
template <typename Step>
void attempt(Frame &frame, const Step &step) noexcept {
  if (!frame.status.ok())
    return;
  if (Status status = guarded("runtime", step); !status.ok())
    frame.status = std::move(status);
}

Status at(const std::string &location, const Status &status) {
  return status.ok() ? status
                     : makeError("{}: {}", location, status.error().message);
}

} // namespace

void opforge_launch(OpforgeFrame *frame, int64_t index) {
  attempt(*frame, [&] {
    const Program::Launch &launch = frame->program.launches.at(index);
    Status status = frame->launch(index);
    return status.ok() ? status : launch.explain(status.error());
  });
}

void opforge_check(OpforgeFrame *frame, int64_t index) {
  attempt(*frame, [&] {
    const Program::Check &check = frame->program.checks.at(index);
    return at(check.location, frame->check(check));
  });
}

void opforge_move(OpforgeFrame *frame, int64_t index) {
  attempt(*frame, [&] {
    frame->move(frame->program.moves.at(index));
    return Status();
  });
}

void opforge_call(OpforgeFrame *frame, int64_t index) {
  attempt(*frame, [&] {
    const Program::Call &call = frame->program.calls.at(index);
    return at(call.location, frame->call(index));
  });
}

int64_t opforge_test(OpforgeFrame *frame, int64_t slot) {
  bool holds = false;
  attempt(*frame, [&]() -> Status {
    OPFORGE_TRY(frame->fetch(slot));
    holds = *frame->slots.at(slot).data != std::byte{0};
    return Status();
  });
  return holds ? 1 : 0;
}

void *opforge_allocate(OpforgeFrame *frame, int64_t bytes) {
  void *memory = nullptr;
  attempt(*frame, [&] {
    memory = frame->allocate(bytes);
    return Status();
  });
  return memory;
}

void opforge_release(OpforgeFrame *frame, void *memory) {
  attempt(*frame, [&] {
    frame->release(memory);
    return Status();
  });
}

void opforge_result(OpforgeFrame *frame, int64_t index, int64_t rank,
                    const int64_t *descriptor) {
  attempt(*frame, [&] {
    return at(frame->scratch.call->location,
              frame->setResult(index, {rank, descriptor}));
  });
}

void opforge_fail(OpforgeFrame *frame, const char *message) {
  attempt(*frame, [&]() -> Status { return Error{message}; });
}
