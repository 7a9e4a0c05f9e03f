find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
# Debian's CMake package for oneDNN fails without OpenCL's development files.
find_library(DNNL dnnl REQUIRED)
find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.hpp REQUIRED)

opforge_layer(kernels
  BlockTable.cpp
  Buffer.cpp
  BufferPool.cpp
  Builtins.cpp
  CApi.cpp
  CTensor.cpp
  CarriedValues.cpp
  CastLoops.cpp
  Conv.cpp
  Elementwise.cpp
  Executor.cpp
  Frame.cpp
  Fusion.cpp
  Gather.cpp
  GatherSum.cpp
  IntegerMeanLoops.cpp
  KernelCheck.cpp
  LaunchCache.cpp
  LibraryReader.cpp
  LibraryWriter.cpp
  Lines.cpp
  MatMul.cpp
  Move.cpp
  MoveNibbles.cpp
  Norm.cpp
  OneDnn.cpp
  OpCheck.cpp
  Parallel.cpp
  Picks.cpp
  PlacedPiece.cpp
  Pool.cpp
  Prediction.cpp
  PreparedOp.cpp
  Rank.cpp
  Reduce.cpp
  Resize.cpp
  ResizeTable.cpp
  Runtime.cpp
  ScalarLoops.cpp
  Scatter.cpp
  Search.cpp
  ShapeOps.cpp
  Signature.cpp
  Staging.cpp
  StripLoop.cpp
  StripStages.cpp
  Strips.cpp
  # Highway includes each of these again for every instruction set.
  ALONE
  ArithmeticLoops.cpp
  FoldLoops.cpp
  LineLoops.cpp
  LogicLoops.cpp
  MathLoops.cpp
  MoveLoops.cpp
  SumLoops.cpp
  TransposeLoops.cpp)
opforge_precompile_standard_headers(kernels)
# Their `omp simd` loops cannot be vectorized under a sanitizer.
set_source_files_properties(Pool.cpp Resize.cpp Search.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
target_include_directories(opforge-kernels SYSTEM PRIVATE ${DNNL_INCLUDE_DIR})
target_link_libraries(opforge-kernels
  PUBLIC Opforge::Rules
  PRIVATE hwy::hwy OpenMP::OpenMP_CXX nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

opforge_library(Runtime kernels)
# Loaded before the one that oneDNN names, our OpenMP runtime serves it too, so two thread pools do not compete.
target_link_libraries(OpforgeRuntime PUBLIC Opforge::Rules PRIVATE ${DNNL})
