// OpforgePlugin.so: our dialect and our passes, for a stock mlir-opt.

#include "opforge/ops/Init.h"

#include <mlir/Tools/Plugins/DialectPlugin.h>
#include <mlir/Tools/Plugins/PassPlugin.h>

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "opforge", OPFORGE_VERSION,
          [](mlir::DialectRegistry *registry) {
            opforge::registerDialects(*registry);
          }};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "opforge", OPFORGE_VERSION,
          opforge::registerPasses};
}
