# Compiler settings, and the functions that declare a layer and a library. None
# of the settings reaches a project that includes ours.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set_property(CACHE CMAKE_BUILD_TYPE PROPERTY VALUE Release)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(
  -Wall -Wextra -Wno-missing-field-initializers
  $<$<BOOL:${OPFORGE_WERROR}>:-Werror>)

if(OPFORGE_CCACHE)
  find_program(CCACHE ccache REQUIRED)
  # ccache needs both of these to reuse a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
  add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

# Files of one folder share most of their headers and template instances, so a batch compiles and lints in far less time
# than its files would. Names at file scope must then be unique in their folder. Further arguments are compiled alone.
function(opforge_batch target)
  get_target_property(sources ${target} SOURCES)
  list(REMOVE_ITEM sources ${ARGN})
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    math(EXPR count_${folder} "0${count_${folder}} + 1")
    math(EXPR batch "(${count_${folder}} - 1) / 12")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP "${folder}${batch}_")
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${OPFORGE_BATCH} UNITY_BUILD_MODE GROUP)
endfunction()

# Declares the objects `opforge-<folder>` for the current folder. Its headers
# are reached as "opforge/<folder>/Name.h" through an include root of their own,
# so including a layer that is not a declared dependency fails to compile. The
# files after ALONE are left out of batches.
function(opforge_layer folder)
  set(root ${PROJECT_BINARY_DIR}/include/${folder})
  file(MAKE_DIRECTORY ${root}/opforge)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/opforge/${folder} SYMBOLIC)
  cmake_parse_arguments(layer "" "" ALONE ${ARGN})
  add_library(opforge-${folder} OBJECT ${layer_UNPARSED_ARGUMENTS} ${layer_ALONE})
  opforge_batch(opforge-${folder} ${layer_ALONE})
  target_include_directories(opforge-${folder} PUBLIC $<BUILD_INTERFACE:${root}> PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# The folders of operators are the only list of their families. Sets `variable` to the sources that match `pattern`,
# and writes `list_file` with a line `OPFORGE_FAMILY(Name)` for each Name.cpp.
function(opforge_find_families variable pattern list_file)
  file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS ${pattern})
  list(TRANSFORM sources REPLACE ".*/(.*)\\.cpp" "OPFORGE_FAMILY(\\1)\n" OUTPUT_VARIABLE lines)
  list(JOIN lines "" text)
  file(CONFIGURE OUTPUT ${list_file} CONTENT "@text@#undef OPFORGE_FAMILY\n" @ONLY)
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Parsing these is most of the time that a file below MLIR takes to compile and to lint.
function(opforge_precompile_standard_headers folder)
  target_precompile_headers(opforge-${folder} PRIVATE
    <fmt/format.h> <fmt/ranges.h> <algorithm> <cmath> <functional> <map> <memory> <numeric> <optional> <ranges> <span>
    <variant> <vector>)
endfunction()

# Declares `Opforge::<name>` from layers, highest first. It is shared, so that a
# tool, its plugins and the libraries it compiles all use one copy.
function(opforge_library name)
  set(library Opforge${name})
  add_library(${library} SHARED)
  add_library(Opforge::${name} ALIAS ${library})
  foreach(folder IN LISTS ARGN)
    target_link_libraries(${library} PRIVATE opforge-${folder})
    target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include/${folder}>)
  endforeach()
  target_compile_features(${library} INTERFACE cxx_std_20)
  # Calls inside the library skip the PLT.
  target_link_options(${library} PRIVATE LINKER:-Bsymbolic-functions)
  # Compiled graphs name the SOVERSION, and must open in every later release.
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${name} VERSION ${PROJECT_VERSION} SOVERSION 0)
endfunction()
