find_package(GTest REQUIRED)
find_package(hwy REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(opforge-unit-tests ${sources})
target_include_directories(opforge-unit-tests PRIVATE .)
target_link_libraries(opforge-unit-tests PRIVATE Opforge::Runtime hwy::hwy GTest::gmock_main)
# The oracles are naive and the assertions many: optimising them takes longer than it saves.
target_compile_options(opforge-unit-tests PRIVATE -O1)
target_precompile_headers(opforge-unit-tests PRIVATE
  <fmt/format.h> <fmt/ranges.h> <gmock/gmock.h> <algorithm> <random> <span> <variant>)
add_test(NAME unit COMMAND opforge-unit-tests --gtest_brief=1)
