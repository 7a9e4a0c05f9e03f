# Finds MLIR, and declares `opforge-mlir` for linking to it.

# Debian keeps each LLVM under a prefix of its own.
find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "Found MLIR ${LLVM_PACKAGE_VERSION} in ${MLIR_DIR}, expected version 22")
endif()

add_library(opforge-mlir INTERFACE)
target_include_directories(opforge-mlir SYSTEM INTERFACE ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
target_link_libraries(opforge-mlir INTERFACE MLIR LLVM)

set(generated_root ${PROJECT_BINARY_DIR}/include/generated)

# Runs mlir-tblgen on `source` in ops/. Further arguments choose the generator.
function(opforge_tablegen output source)
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  file(GLOB_RECURSE definitions CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/ops/*.td)
  add_custom_command(OUTPUT ${output}
    COMMAND mlir-tblgen ${ARGN} ${includes} -I${PROJECT_BINARY_DIR}/include/ops -I${generated_root}
            --write-if-changed -o ${output} ${PROJECT_SOURCE_DIR}/ops/${source}
    DEPENDS ${definitions} ${generated_root}/opforge/ops/Derived.td
    VERBATIM)
endfunction()
