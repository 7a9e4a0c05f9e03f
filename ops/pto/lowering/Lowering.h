// From a tiled function to the kernels of its launches.

#ifndef OPFORGE_OPS_PTO_LOWERING_LOWERING_H
#define OPFORGE_OPS_PTO_LOWERING_LOWERING_H

#include "opforge/kernels/device/ChipProgram.h"
#include "opforge/ops/ir/LaunchOps.h"
#include "opforge/ops/pto/lowering/Kernel.h"

namespace opforge::pto {

/// Fails unless the target runs tile programs.
Status checkRunsTiles(const Target &target);

struct LoweredLaunch {
  enum class Unit : uint8_t {
    Vector,
    /// Any of its kernels is a cube's.
    Cube,
    /// Nothing runs.
    View,
    Host,
  };

  /// Valid until the function is lowered further.
  npu::LaunchOp op;
  /// "main_3_pad_v3".
  std::string name;
  Unit unit = Unit::Host;
  /// Why the host runs it.
  std::string reason;
  /// Whether it works on sizes, which the host needs, and not on data.
  bool computesShape = false;

  /// Whether the compiler knows all its sizes and amounts.
  bool isFixed = false;
  /// Without their sizes.
  std::vector<chip::Operand> inputs;
  std::vector<chip::Operand> outputs;
  /// For a sample of sizes, unless they are fixed. There may be none.
  std::shared_ptr<const chip::Schedule> schedule;
  /// Empty if sizes are fixed.
  std::vector<chip::KernelClass> open;
  /// One for each of those, or else for each call. Launches share them.
  std::vector<Kernel *> kernels;

  bool isOnChip() const { return !kernels.empty(); }
  chip::Launch at(const Plan &plan, std::span<const TensorDesc> given,
                  std::span<const TensorDesc> results) const;
  /// For a call of `schedule`.
  Kernel &kernelOf(size_t call) const;
  /// What the emitted source calls one of its kernels.
  std::string nameOf(const Kernel &kernel) const;
};

std::string_view toString(LoweredLaunch::Unit unit);

class TilePrograms {
public:
  /// Requires `checkRunsTiles`. The target must outlive it.
  TilePrograms(mlir::func::FuncOp function, const Target &target);

  llvm::ArrayRef<LoweredLaunch> getLaunches() const { return launches; }
  /// The ops of other dialects that work on data, which the host runs.
  llvm::ArrayRef<mlir::Operation *> getForeignOps() const { return foreignOps; }

  /// For an executor. It numbers the kernels as `getKernels` lists them.
  ChipProgram describe() const;
  llvm::ArrayRef<std::unique_ptr<Kernel>> getKernels() const { return kernels; }

  /// Those that need no sizes. Fails with a diagnostic.
  mlir::LogicalResult checkRules() const;
  /// Also runs the kernels, on a sample's sizes where they are open. Warns of
  /// what they leave to the host.
  mlir::LogicalResult verify() const;
  /// Verifies them, and copies each launch's into `module`.
  mlir::LogicalResult addTo(mlir::ModuleOp module) const;

private:
  class Lowerer;

  const Target &target;
  std::vector<LoweredLaunch> launches;
  std::vector<mlir::Operation *> foreignOps;
  std::vector<std::unique_ptr<Kernel>> kernels;
};

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_LOWERING_LOWERING_H
