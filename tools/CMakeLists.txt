# The files that every package has are built in, as {name, text} entries.
set(template ${CMAKE_CURRENT_SOURCE_DIR}/package/template)
file(GLOB_RECURSE template_files CONFIGURE_DEPENDS ${template}/*)
list(APPEND template_files ${PROJECT_SOURCE_DIR}/kernels/CApi.h ${PROJECT_SOURCE_DIR}/kernels/DeviceApi.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${template_files})
set(entries "")
foreach(path IN LISTS template_files)
  string(REPLACE "${template}/" "" name ${path})
  string(REPLACE "${PROJECT_SOURCE_DIR}/" runtime/include/opforge/ name ${name})
  string(REGEX REPLACE "\\.in$" "" name ${name})
  file(READ ${path} text)
  string(APPEND entries "PackageFile{\"${name}\", R\"file(${text})file\"},\n")
endforeach()
file(CONFIGURE OUTPUT PackageTemplate.inc CONTENT "@entries@" @ONLY)

opforge_layer(tools
  cli/Arguments.cpp
  cli/CheckCommand.cpp
  cli/Command.cpp
  cli/CompareCommand.cpp
  cli/CompileCommand.cpp
  cli/FormatCommand.cpp
  cli/ImportCommand.cpp
  cli/LibraryHeader.cpp
  cli/Linker.cpp
  cli/Main.cpp
  cli/OpsCommand.cpp
  cli/PlanCommand.cpp
  cli/RunCommand.cpp
  cli/ShapesCommand.cpp
  cli/Simulation.cpp
  cli/TensorFlags.cpp
  compare/Alignment.cpp
  compare/BadSpread.cpp
  compare/Comparison.cpp
  compare/ComparisonPage.cpp
  compare/DumpComparison.cpp
  compare/DumpedInputs.cpp
  compare/FilePair.cpp
  compare/HeatMap.cpp
  compare/LayerJudge.cpp
  compare/LayerTables.cpp
  compare/Matching.cpp
  compare/Misreadings.cpp
  compare/Patterns.cpp
  compare/Regions.cpp
  compare/Tolerance.cpp
  io/CannDump.cpp
  io/Dump.cpp
  io/DumpFolder.cpp
  io/Files.cpp
  io/FormatChange.cpp
  io/Layers.cpp
  io/Npy.cpp
  io/NpyHeader.cpp
  io/Temporaries.cpp
  io/Tensor.cpp
  io/TensorFile.cpp
  package/KernelSources.cpp
  package/ModelSource.cpp
  package/Package.cpp
  report/Document.cpp
  report/Dot.cpp
  report/Html.cpp
  report/Json.cpp
  report/KernelRuns.cpp
  report/PlanGraph.cpp
  report/PlanPage.cpp
  report/PlanTables.cpp
  report/ProgressBar.cpp
  report/ShapeTables.cpp
  report/Summary.cpp
  report/Table.cpp
  report/TimeReport.cpp)
find_package(Protobuf REQUIRED)
target_link_libraries(opforge-tools PUBLIC Opforge::Compiler protobuf::libprotobuf)
set_source_files_properties(cli/Main.cpp PROPERTIES COMPILE_DEFINITIONS OPFORGE_VERSION="${PROJECT_VERSION}")
target_precompile_headers(opforge-tools REUSE_FROM opforge-ops)

# Built only so that warnings and the linter see a package's own program.
add_library(opforge-package-run OBJECT package/template/Run.cpp)
target_compile_definitions(opforge-package-run PRIVATE PACKAGE_LIBRARY=model_library)
target_link_libraries(opforge-package-run PRIVATE Opforge::Runtime)

add_executable(opforge cli/Opforge.cpp)
add_executable(opforge-opt cli/OpforgeOpt.cpp)
foreach(tool opforge opforge-opt)
  target_link_libraries(${tool} PRIVATE opforge-tools opforge-check)
endforeach()

add_library(OpforgePlugin MODULE cli/OpforgePlugin.cpp)
target_link_libraries(OpforgePlugin PRIVATE Opforge::Compiler)
target_compile_definitions(OpforgePlugin PRIVATE OPFORGE_VERSION="${PROJECT_VERSION}")
set_target_properties(OpforgePlugin PROPERTIES PREFIX "")
