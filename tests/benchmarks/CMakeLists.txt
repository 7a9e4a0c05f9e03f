find_package(benchmark REQUIRED)
find_package(nlohmann_json REQUIRED)

# Debian's CMake package for oneDNN fails without OpenCL's development files.
find_library(DNNL dnnl REQUIRED)

add_executable(opforge-benchmark Benchmark.cpp Reorder.cpp)
target_compile_definitions(opforge-benchmark PRIVATE OPFORGE_CASES="${CMAKE_CURRENT_SOURCE_DIR}/cases.json")
target_link_libraries(opforge-benchmark PRIVATE
  ${DNNL}
  Opforge::Runtime benchmark::benchmark nlohmann_json::nlohmann_json)

# Checks that every case still runs. It asserts nothing about time.
add_test(NAME benchmark-cases COMMAND opforge-benchmark --benchmark_min_time=0)

if(OPFORGE_COMPILER)
  add_subdirectory(calls)
endif()
