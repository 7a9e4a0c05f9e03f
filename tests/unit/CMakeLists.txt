find_package(GTest REQUIRED)
find_package(hwy REQUIRED)

add_executable(opforge-unit-tests
  Support.cpp
  infershape/ops/index/IndexingTest.cpp
  infershape/ops/math/ArithmeticTest.cpp
  infershape/ops/math/ElementwiseTest.cpp
  infershape/ops/math/LinesTest.cpp
  infershape/ops/move/MovesTest.cpp
  infershape/ops/move/PadTest.cpp
  infershape/ops/move/ReshapeTest.cpp
  infershape/ops/move/TExpandSTest.cpp
  infershape/ops/move/TransDataTest.cpp
  infershape/ops/nn/WindowsAndProductsTest.cpp
  kernels/CApiTest.cpp
  kernels/Harness.cpp
  kernels/Numbers.cpp
  kernels/ParallelTest.cpp
  kernels/device/ChipRunnerTest.cpp
  kernels/elementwise/ArithmeticTest.cpp
  kernels/elementwise/CastTest.cpp
  kernels/elementwise/ElementwiseTest.cpp
  kernels/elementwise/FormulaTest.cpp
  kernels/elementwise/MathTest.cpp
  kernels/index/GatherTest.cpp
  kernels/index/IndexingTest.cpp
  kernels/index/ShapeOpsTest.cpp
  kernels/launch/CompositeTest.cpp
  kernels/launch/FusionTest.cpp
  kernels/move/BlockedTest.cpp
  kernels/move/MoveOpsTest.cpp
  kernels/move/MoveTest.cpp
  kernels/move/PadGradTest.cpp
  kernels/move/PadTest.cpp
  kernels/move/TransDataTest.cpp
  kernels/nn/IntegerMatMulTest.cpp
  kernels/nn/WindowsAndProductsTest.cpp
  kernels/product/ProductTest.cpp
  kernels/reduce/NormTest.cpp
  kernels/reduce/ReduceTest.cpp
  kernels/reduce/TopKAndCumsumTest.cpp
  kernels/runtime/BufferPoolTest.cpp
  kernels/runtime/ExecutorTest.cpp
  registry/AxesTest.cpp
  registry/LayoutTest.cpp
  registry/RegistryTest.cpp
  registry/ScalarTest.cpp
  registry/symbolic/DimTest.cpp
  registry/symbolic/SymbolsTest.cpp
  tiling/InstructionsTest.cpp
  tiling/PlanTest.cpp
  tiling/TargetTest.cpp
  tiling/WindowTest.cpp
  tiling/common/PlanCheckTest.cpp
  tiling/graph/ArenaPackingTest.cpp
  tiling/graph/FormatSearchTest.cpp)
opforge_batch(opforge-unit-tests)
target_include_directories(opforge-unit-tests PRIVATE .)
target_link_libraries(opforge-unit-tests PRIVATE Opforge::Runtime hwy::hwy GTest::gmock_main)
# The oracles are naive and the assertions many: optimising them takes longer than it saves.
target_compile_options(opforge-unit-tests PRIVATE -O1)
target_precompile_headers(opforge-unit-tests PRIVATE
  <fmt/format.h> <fmt/ranges.h> <gmock/gmock.h> <algorithm> <random> <span> <variant>)
add_test(NAME unit COMMAND opforge-unit-tests --gtest_brief=1)

if(OPFORGE_COMPILER)
  add_executable(opforge-session-tests ops/SessionTest.cpp)
  target_link_libraries(opforge-session-tests PRIVATE Opforge::Compiler GTest::gmock_main)
  target_compile_definitions(opforge-session-tests PRIVATE OPFORGE_DERIVED_PLUGIN="$<TARGET_FILE:opforge-test-derived>")
  add_test(NAME session COMMAND opforge-session-tests --gtest_brief=1)
endif()
