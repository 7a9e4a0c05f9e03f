find_package(GTest REQUIRED)
find_package(hwy REQUIRED)

add_executable(opforge-unit-tests
  Support.cpp
  infershape/ArithmeticTest.cpp
  infershape/ElementwiseTest.cpp
  infershape/IndexingTest.cpp
  infershape/LinesTest.cpp
  infershape/MovesTest.cpp
  infershape/PadTest.cpp
  infershape/ReshapeTest.cpp
  infershape/TExpandSTest.cpp
  infershape/TransDataTest.cpp
  infershape/WindowsAndProductsTest.cpp
  kernels/ArithmeticTest.cpp
  kernels/BlockedTest.cpp
  kernels/BufferPoolTest.cpp
  kernels/CApiTest.cpp
  kernels/CastTest.cpp
  kernels/ElementwiseTest.cpp
  kernels/ExecutorTest.cpp
  kernels/FusionTest.cpp
  kernels/GatherTest.cpp
  kernels/Harness.cpp
  kernels/IndexingTest.cpp
  kernels/MathTest.cpp
  kernels/MoveOpsTest.cpp
  kernels/MoveTest.cpp
  kernels/NormTest.cpp
  kernels/Numbers.cpp
  kernels/PadGradTest.cpp
  kernels/PadTest.cpp
  kernels/ParallelTest.cpp
  kernels/ReduceTest.cpp
  kernels/ScanTest.cpp
  kernels/ShapeOpsTest.cpp
  kernels/TransDataTest.cpp
  kernels/WindowsAndProductsTest.cpp
  registry/AxesTest.cpp
  registry/DimTest.cpp
  registry/LayoutTest.cpp
  registry/RegistryTest.cpp
  registry/ScalarTest.cpp
  registry/SymbolsTest.cpp
  tiling/AssignmentTest.cpp
  tiling/PackingTest.cpp
  tiling/PlanCheckTest.cpp
  tiling/PlanTest.cpp
  tiling/TargetTest.cpp
  tiling/WindowTest.cpp)
opforge_batch(opforge-unit-tests)
target_include_directories(opforge-unit-tests PRIVATE .)
target_link_libraries(opforge-unit-tests PRIVATE Opforge::Runtime hwy::hwy GTest::gmock_main)
# The oracles are naive and the assertions many: optimising them takes longer than it saves.
target_compile_options(opforge-unit-tests PRIVATE -O1)
target_precompile_headers(opforge-unit-tests PRIVATE
  <fmt/format.h> <fmt/ranges.h> <gmock/gmock.h> <algorithm> <random> <span> <variant>)
add_test(NAME unit COMMAND opforge-unit-tests --gtest_brief=1)
