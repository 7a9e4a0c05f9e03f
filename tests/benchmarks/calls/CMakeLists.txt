foreach(graph fixed dynamic)
  add_custom_command(OUTPUT lib${graph}.so ${graph}.h
    COMMAND opforge compile ${CMAKE_CURRENT_SOURCE_DIR}/pads.mlir --entry=${graph} -o lib${graph}.so
    DEPENDS opforge pads.mlir
    VERBATIM)
endforeach()

add_executable(opforge-call-benchmark Calls.cpp fixed.h dynamic.h)
target_include_directories(opforge-call-benchmark SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(opforge-call-benchmark PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR}/libfixed.so ${CMAKE_CURRENT_BINARY_DIR}/libdynamic.so
  Opforge::Runtime benchmark::benchmark_main)

# Checks that every case still runs. It asserts nothing about time.
add_test(NAME benchmark-calls COMMAND opforge-call-benchmark --benchmark_min_time=0)
set_tests_properties(benchmark-calls PROPERTIES FAIL_REGULAR_EXPRESSION ERROR)
