find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

opforge_layer(kernels)
target_link_libraries(opforge-kernels
  PUBLIC Opforge::Rules
  PRIVATE hwy::hwy OpenMP::OpenMP_CXX nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

opforge_library(Runtime kernels)
target_link_libraries(OpforgeRuntime PUBLIC Opforge::Rules)
