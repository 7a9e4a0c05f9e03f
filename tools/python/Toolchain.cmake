# Read before any compiler is looked for, when pip builds the package. It makes the choices of the default preset.

execute_process(COMMAND bash ${CMAKE_CURRENT_LIST_DIR}/../setup.sh --list build
  OUTPUT_VARIABLE missing OUTPUT_STRIP_TRAILING_WHITESPACE)
if(missing)
  message(FATAL_ERROR "opforge is built with these Debian 12 packages, which are not installed: ${missing}\n"
    "Run tools/setup.sh in a clone, and then pip again. A wheel from tools/wheel.sh needs none of them.")
endif()

set(CMAKE_C_COMPILER clang-22)
set(CMAKE_CXX_COMPILER clang++-22)
set(CMAKE_CXX_FLAGS_RELEASE -O2 CACHE STRING "")
foreach(kind EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT -fuse-ld=lld)
endforeach()
