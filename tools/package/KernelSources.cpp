#include "opforge/tools/package/KernelSources.h"

#include "opforge/ops/pto/lowering/ToEmitC.h"

using namespace mlir;

namespace opforge::tools {

/// The kernels of one unit, and a function that launches any by its number.
static FailureOr<std::string> spellKernels(ModuleOp all, Unit unit) {
  OwningOpRef<ModuleOp> own = ModuleOp::create(all.getLoc());
  std::string cases;
  for (auto [number, kernel] : llvm::enumerate(all.getOps<func::FuncOp>())) {
    if (pto::unitOf(kernel) != unit)
      continue;
    own->push_back(kernel.clone());
    auto arguments = llvm::seq(kernel.getNumArguments());
    cases += fmt::format(
        "  case {}:\n    LAUNCH{}({}, ARGUMENT({}));\n    return true;\n",
        number, pto::hasOpenSizes(kernel) ? "_OPEN" : "",
        kernel.getName().str(),
        fmt::join(llvm::to_vector(arguments), "), ARGUMENT("));
  }
  FailureOr<std::string> source = pto::emitSource(*own);
  if (failed(source))
    return failure();
  return fmt::format(R"({}
#include "devices/Kernels.h"

bool PACKAGE::run{}Kernel(const OpforgeKernelCall &call, void *stream) {{
  switch (call.kernel) {{
{}  default:
    return false;
  }}
}}
)",
                     *source, unit == Unit::Cube ? "Cube" : "Vector", cases);
}

FailureOr<KernelSources> KernelSources::of(const pto::TilePrograms &programs,
                                           const std::string &prefix,
                                           Location loc) {
  OwningOpRef<ModuleOp> all = ModuleOp::create(loc);
  for (auto [number, kernel] : llvm::enumerate(programs.getKernels())) {
    func::FuncOp copy = kernel->getFunction().clone();
    copy.setName(pto::toWords(
        fmt::format("{}_{}_{}", prefix, number, copy.getName().str())));
    all->push_back(copy);
  }
  FailureOr<std::string> vector = spellKernels(*all, Unit::Vector);
  FailureOr<std::string> cube = spellKernels(*all, Unit::Cube);
  if (failed(vector) || failed(cube))
    return failure();
  KernelSources sources{*std::move(vector), *std::move(cube)};
  llvm::raw_string_ostream(sources.programs) << *all << "\n";
  return sources;
}

} // namespace opforge::tools
