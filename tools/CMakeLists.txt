opforge_layer(tools
  Arguments.cpp
  CheckCommand.cpp
  Command.cpp
  CompareCommand.cpp
  Comparison.cpp
  CompileCommand.cpp
  DimFlags.cpp
  Dot.cpp
  Dump.cpp
  Files.cpp
  FormatCommand.cpp
  Graph.cpp
  ImportCommand.cpp
  Json.cpp
  Limits.cpp
  Linker.cpp
  Main.cpp
  Messages.cpp
  NamedTensors.cpp
  Npy.cpp
  NpyHeader.cpp
  OpsCommand.cpp
  PlanCommand.cpp
  PlanReport.cpp
  RunCommand.cpp
  ShapesCommand.cpp
  Simulation.cpp
  Summary.cpp
  Table.cpp
  Temporaries.cpp
  Tensor.cpp
  TensorFlags.cpp)
target_link_libraries(opforge-tools PUBLIC Opforge::Compiler)
set_source_files_properties(Main.cpp PROPERTIES COMPILE_DEFINITIONS OPFORGE_VERSION="${PROJECT_VERSION}")
target_precompile_headers(opforge-tools REUSE_FROM opforge-ops)

add_executable(opforge Opforge.cpp)
add_executable(opforge-opt OpforgeOpt.cpp)
foreach(tool opforge opforge-opt)
  target_link_libraries(${tool} PRIVATE opforge-tools)
endforeach()

add_library(OpforgePlugin MODULE OpforgePlugin.cpp)
target_link_libraries(OpforgePlugin PRIVATE Opforge::Compiler)
target_compile_definitions(OpforgePlugin PRIVATE OPFORGE_VERSION="${PROJECT_VERSION}")
set_target_properties(OpforgePlugin PROPERTIES PREFIX "")
