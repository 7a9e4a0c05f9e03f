find_package(hwy REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

opforge_layer(kernels
  BlockTable.cpp
  Buffer.cpp
  Builtins.cpp
  Elementwise.cpp
  Executor.cpp
  GatherSum.cpp
  Move.cpp
  MoveLoops.cpp
  MoveNibbles.cpp
  Parallel.cpp
  PlacedPiece.cpp
  PreparedOp.cpp
  Reduce.cpp
  Staging.cpp
  SumLoops.cpp
  TransposeLoops.cpp)
target_link_libraries(opforge-kernels
  PUBLIC opforge-tiling
  PRIVATE hwy::hwy OpenMP::OpenMP_CXX)
