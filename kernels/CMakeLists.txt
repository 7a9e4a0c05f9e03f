find_package(hwy REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

opforge_layer(kernels)
target_link_libraries(opforge-kernels
  PUBLIC opforge-tiling
  PRIVATE hwy::hwy OpenMP::OpenMP_CXX)
