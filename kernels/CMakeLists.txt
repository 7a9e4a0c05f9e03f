find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
# Debian's CMake package for oneDNN fails without OpenCL's development files.
find_library(DNNL dnnl REQUIRED)
find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.hpp REQUIRED)

opforge_layer(kernels
  BlockTable.cpp
  Bools.cpp
  Buffer.cpp
  BufferPool.cpp
  Builtins.cpp
  CApi.cpp
  CTensor.cpp
  CarriedValues.cpp
  CastLoops.cpp
  Conv.cpp
  DnnParts.cpp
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
  OpenMp.cpp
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
target_compile_options(opforge-kernels PRIVATE -fopenmp-simd)
target_include_directories(opforge-kernels SYSTEM PRIVATE ${DNNL_INCLUDE_DIR})
target_link_libraries(opforge-kernels
  PUBLIC Opforge::Rules
  PRIVATE hwy::hwy Threads::Threads nlohmann_json::nlohmann_json)

opforge_library(Runtime kernels)
# GCC's OpenMP runtime is the one that oneDNN names, so our calls and its calls reach the same.
target_link_libraries(OpforgeRuntime PUBLIC Opforge::Rules PRIVATE ${DNNL} -l:libgomp.so.1)
# The pool's threads outlive any dlclose.
target_link_options(OpforgeRuntime PRIVATE LINKER:-z,nodelete)
