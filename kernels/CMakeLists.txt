find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

opforge_layer(kernels
  ArithmeticLoops.cpp
  BlockTable.cpp
  Buffer.cpp
  Builtins.cpp
  CApi.cpp
  CTensor.cpp
  CastLoops.cpp
  Elementwise.cpp
  Executor.cpp
  FoldLoops.cpp
  Frame.cpp
  Gather.cpp
  GatherSum.cpp
  IntegerMeanLoops.cpp
  KernelCheck.cpp
  LaunchCache.cpp
  LibraryReader.cpp
  LibraryWriter.cpp
  LineLoops.cpp
  Lines.cpp
  LogicLoops.cpp
  MathLoops.cpp
  Move.cpp
  MoveLoops.cpp
  MoveNibbles.cpp
  Norm.cpp
  OpCheck.cpp
  Parallel.cpp
  PlacedPiece.cpp
  Prediction.cpp
  PreparedOp.cpp
  Rank.cpp
  Reduce.cpp
  Runtime.cpp
  ScalarLoops.cpp
  ShapeOps.cpp
  Signature.cpp
  Staging.cpp
  StripLoop.cpp
  StripStages.cpp
  SumLoops.cpp
  TransposeLoops.cpp)
target_link_libraries(opforge-kernels
  PUBLIC Opforge::Rules
  PRIVATE hwy::hwy OpenMP::OpenMP_CXX nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

opforge_library(Runtime kernels)
target_link_libraries(OpforgeRuntime PUBLIC Opforge::Rules)
