find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
# Debian's CMake package for oneDNN fails without OpenCL's development files.
find_library(DNNL dnnl REQUIRED)
find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.hpp REQUIRED)

opforge_layer(kernels
  Builtins.cpp
  CApi.cpp
  Parallel.cpp
  device/ChipProgram.cpp
  device/ChipRunner.cpp
  device/Device.cpp
  device/LastingResults.cpp
  elementwise/BlockProgram.cpp
  elementwise/BlockRunner.cpp
  elementwise/Casts.cpp
  elementwise/HostCalls.cpp
  elementwise/Instructions.cpp
  elementwise/MapReduce.cpp
  elementwise/ScalarArithmetic.cpp
  elementwise/ScratchLayout.cpp
  elementwise/StripLoop.cpp
  index/Gather.cpp
  index/GatherEpilogue.cpp
  index/NonZero.cpp
  index/Picks.cpp
  index/Scatter.cpp
  index/ShapeOps.cpp
  index/Suppression.cpp
  index/Unique.cpp
  launch/Bools.cpp
  launch/CarriedValues.cpp
  launch/Engines.cpp
  launch/Fusion.cpp
  launch/LaunchCache.cpp
  launch/Prediction.cpp
  launch/PreparedOp.cpp
  move/Bitcast.cpp
  move/BlockTable.cpp
  move/GatherSum.cpp
  move/Move.cpp
  move/MoveNibbles.cpp
  move/Nibbles.cpp
  move/PlacedPiece.cpp
  nn/Band.cpp
  nn/Conv.cpp
  nn/DnnParts.cpp
  nn/IntegerMatMul.cpp
  nn/MatMul.cpp
  nn/OneDnn.cpp
  nn/OpenMp.cpp
  nn/Pool.cpp
  nn/Regions.cpp
  nn/Recurrent.cpp
  nn/Resize.cpp
  nn/VectorPool.cpp
  nn/WideMatMul.cpp
  product/Attention.cpp
  product/BlockedConv.cpp
  product/Cut.cpp
  product/Depthwise.cpp
  product/DirectConv.cpp
  product/Epilogue.cpp
  product/FloatMatMul.cpp
  product/Multiplier.cpp
  product/ProductKernel.cpp
  product/Winograd.cpp
  reduce/Determinant.cpp
  reduce/Fourier.cpp
  reduce/IntegerMean.cpp
  reduce/Lines.cpp
  reduce/Reduce.cpp
  reduce/RunningTotals.cpp
  reduce/TopK.cpp
  runtime/Buffer.cpp
  runtime/BufferPool.cpp
  runtime/CTensor.cpp
  runtime/Executor.cpp
  runtime/Frame.cpp
  runtime/LibraryReader.cpp
  runtime/LibraryWriter.cpp
  runtime/Runtime.cpp
  runtime/Signature.cpp
  simd/Staging.cpp
  # Highway includes each of these again for every instruction set.
  ALONE
  elementwise/VectorLoops.cpp
  move/RowCopies.cpp
  move/RowSums.cpp
  move/Transposition.cpp
  nn/Blends.cpp
  nn/WindowLoops.cpp
  product/ProductLoops.cpp
  reduce/Accumulation.cpp
  reduce/LineRoutines.cpp)
opforge_precompile_standard_headers(kernels)
# Their `omp simd` loops cannot be vectorized under a sanitizer.
set_source_files_properties(nn/Resize.cpp index/NonZero.cpp PROPERTIES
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

# Only `opforge check` needs the op checker, so no deployed library holds it.
add_library(opforge-check OBJECT check/KernelCheck.cpp check/OpCheck.cpp check/SymbolicCheck.cpp)
opforge_batch(opforge-check)
target_link_libraries(opforge-check PUBLIC Opforge::Runtime)
