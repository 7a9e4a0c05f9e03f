// opforge's simulator, which runs the kernels' tile programs.

#include "Kernels.h"

#define INCLUDE_TEXT(name, file)                                               \
  __asm__(".pushsection .rodata\n" #name ": .incbin \"" PACKAGE_DIR "/" file   \
          "\"\n.byte 0\n.popsection");                                         \
  extern "C" __attribute__((visibility("hidden"))) const char name[]

INCLUDE_TEXT(package_programs, "kernels/programs.mlir");
INCLUDE_TEXT(package_target, "kernels/target.json");

const OpforgeDevice *package_device() {
  static const char *const kTexts[] = {package_programs, package_target};
  static const OpforgeDevice kDevice = opforge_simulated_device(kTexts);
  return &kDevice;
}
