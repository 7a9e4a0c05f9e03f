#include "Fuzzer.h"

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  opforge::fuzzing::fuzz({data, size});
  return 0;
}
