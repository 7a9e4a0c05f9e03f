// Runs a program.

#ifndef OPFORGE_KERNELS_EXECUTOR_H
#define OPFORGE_KERNELS_EXECUTOR_H

#include "opforge/kernels/Program.h"
#include "opforge/registry/Registry.h"
#include "opforge/tiling/Target.h"

#include <memory>

namespace opforge {

/// Packed, row-major elements that someone else owns.
struct TensorView {
  /// With a static shape.
  TensorDesc desc;
  const std::byte *data = nullptr;
};

/// Owns the memory of a program's tensors, and caches each launch's plans by
/// shape. Use one for each calling thread. The program and the registry must
/// outlive it.
class Executor {
public:
  static Result<Executor> create(const Program &program,
                                 const Registry &registry, Target target,
                                 int threads);
  Executor(Executor &&) noexcept;
  Executor &operator=(Executor &&) noexcept;
  ~Executor();

  /// Calls the program. An error starts with the failing op's source location,
  /// if an op failed.
  Status run(std::span<const TensorView> arguments);

  /// A result of the last call, which must have succeeded. It may be one of the
  /// arguments, and otherwise lasts until the next call.
  TensorView result(size_t index) const;

  /// Shows each tensor that a launch makes, while it is alive. An error from
  /// the observer fails the call.
  using Observer =
      std::function<Status(const Program::Launch &, const TensorView &)>;
  void setObserver(Observer observer);

private:
  explicit Executor(std::unique_ptr<OpforgeFrame> frame);

  std::unique_ptr<OpforgeFrame> frame;
};

} // namespace opforge

#endif // OPFORGE_KERNELS_EXECUTOR_H
