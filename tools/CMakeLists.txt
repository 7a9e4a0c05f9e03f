opforge_layer(tools
  cli/Arguments.cpp
  cli/CheckCommand.cpp
  cli/Command.cpp
  cli/CompareCommand.cpp
  cli/CompileCommand.cpp
  cli/FormatCommand.cpp
  cli/ImportCommand.cpp
  cli/Linker.cpp
  cli/Main.cpp
  cli/OpsCommand.cpp
  cli/PlanCommand.cpp
  cli/RunCommand.cpp
  cli/ShapesCommand.cpp
  cli/Simulation.cpp
  cli/TensorFlags.cpp
  io/Dump.cpp
  io/Files.cpp
  io/Npy.cpp
  io/NpyHeader.cpp
  io/Temporaries.cpp
  io/Tensor.cpp
  report/Comparison.cpp
  report/Dot.cpp
  report/Json.cpp
  report/KernelRuns.cpp
  report/Summary.cpp
  report/Table.cpp)
target_link_libraries(opforge-tools PUBLIC Opforge::Compiler)
set_source_files_properties(cli/Main.cpp PROPERTIES COMPILE_DEFINITIONS OPFORGE_VERSION="${PROJECT_VERSION}")
target_precompile_headers(opforge-tools REUSE_FROM opforge-ops)

add_executable(opforge cli/Opforge.cpp)
add_executable(opforge-opt cli/OpforgeOpt.cpp)
foreach(tool opforge opforge-opt)
  target_link_libraries(${tool} PRIVATE opforge-tools opforge-check)
endforeach()

add_library(OpforgePlugin MODULE cli/OpforgePlugin.cpp)
target_link_libraries(OpforgePlugin PRIVATE Opforge::Compiler)
target_compile_definitions(OpforgePlugin PRIVATE OPFORGE_VERSION="${PROJECT_VERSION}")
set_target_properties(OpforgePlugin PROPERTIES PREFIX "")
