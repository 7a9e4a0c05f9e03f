// A package's kernels, as C++ for each kind of core and as tile programs.

#ifndef OPFORGE_TOOLS_PACKAGE_KERNELSOURCES_H
#define OPFORGE_TOOLS_PACKAGE_KERNELSOURCES_H

#include "opforge/ops/pto/lowering/Lowering.h"

namespace opforge::tools {

struct KernelSources {
  /// Each kernel is there once, however many launches it serves, and its name
  /// starts with `prefix`. Fails with a diagnostic.
  static mlir::FailureOr<KernelSources> of(const pto::TilePrograms &programs,
                                           const std::string &prefix,
                                           mlir::Location loc);

  std::string vector;
  std::string cube;
  /// In the order of their numbers.
  std::string programs;
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_PACKAGE_KERNELSOURCES_H
