# Every preset builds these, and a test replays their seeds. Only the fuzz preset guides them: see tools/fuzz.sh.
add_library(opforge-fuzzer OBJECT Fuzzer.cpp)
target_link_libraries(opforge-fuzzer PUBLIC fmt::fmt)

foreach(name Cann Dim Graph Npy Onnx Target Type)
  string(TOLOWER opforge-fuzz-${name} fuzzer)
  add_executable(${fuzzer} ${name}Fuzzer.cpp)
  target_link_libraries(${fuzzer} PRIVATE opforge-fuzzer Opforge::Compiler)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
endforeach()
target_sources(opforge-fuzz-graph PRIVATE RandomGraph.cpp)
foreach(name cann npy)
  target_link_libraries(opforge-fuzz-${name} PRIVATE opforge-tools opforge-check)
endforeach()
