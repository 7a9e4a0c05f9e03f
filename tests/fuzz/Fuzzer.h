// What the fuzzers share. Each defines `fuzz`, and is linked with libFuzzer.

#ifndef OPFORGE_TESTS_FUZZ_FUZZER_H
#define OPFORGE_TESTS_FUZZ_FUZZER_H

#include <fmt/format.h>

#include <cstdlib>
#include <string_view>

namespace opforge::fuzzing {

void fuzz(std::string_view input);

/// Stops the fuzzer, which then saves the input.
inline void require(bool holds, std::string_view what) {
  if (holds)
    return;
  fmt::print(stderr, "finding: {}\n", what);
  std::abort();
}

} // namespace opforge::fuzzing

#endif // OPFORGE_TESTS_FUZZ_FUZZER_H
