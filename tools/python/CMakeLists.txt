find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# From an archive, the module takes the reports and leaves the command line.
add_library(opforge-tools-archive STATIC)
target_link_libraries(opforge-tools-archive PUBLIC opforge-tools)

nanobind_add_module(opforge-python NB_SUPPRESS_WARNINGS Arrays.cpp Module.cpp Sessions.cpp ShapeRules.cpp)
target_link_libraries(opforge-python PRIVATE opforge-tools-archive)
target_compile_definitions(opforge-python PRIVATE OPFORGE_VERSION="${PROJECT_VERSION}")
set_target_properties(opforge-python PROPERTIES OUTPUT_NAME _core UNITY_BUILD ${OPFORGE_BATCH}
  INSTALL_RPATH $ORIGIN/lib INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
# It is not ours to lint.
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# The component `python` is what a wheel holds. A wheel has no links, so each library goes under its soname.
set(component COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY opforge DESTINATION . ${component} PATTERN __pycache__ EXCLUDE)
install(FILES _opforge_commands.py DESTINATION . ${component})
install(TARGETS opforge-python DESTINATION opforge ${component})
install(PROGRAMS $<TARGET_FILE:opforge> $<TARGET_FILE:opforge-opt> DESTINATION opforge/bin ${component})
foreach(library OpforgeRules OpforgeRuntime OpforgeCompiler)
  install(FILES $<TARGET_FILE:${library}> RENAME $<TARGET_SONAME_FILE_NAME:${library}> DESTINATION opforge/lib ${component})
endforeach()
