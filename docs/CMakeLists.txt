# The operator reference is generated from ODS. A test keeps the committed copy current.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/dialect.md)
set(reference ${CMAKE_CURRENT_BINARY_DIR}/operators.md)
opforge_tablegen(${generated} Ops.td -gen-dialect-doc -dialect=npu)
# Drops the site marker, and the lines that are the same for every operator.
add_custom_command(OUTPUT ${reference}
  COMMAND sed -E "/^(\\[TOC\\]|Traits:|Interfaces:|Effects:)/d" ${generated} | cat -s > ${reference}
  DEPENDS ${generated}
  VERBATIM)

# So are the lists of operators, from the program itself.
find_package(Python3 REQUIRED)
set(supported supported.md onnx.md upstream.md)
list(TRANSFORM supported PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
add_custom_command(OUTPUT ${supported}
  COMMAND opforge ops --json | ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/generate.py ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS opforge generate.py ${CMAKE_CURRENT_SOURCE_DIR}/onnx.md ${CMAKE_CURRENT_SOURCE_DIR}/upstream.md
  VERBATIM)

add_custom_target(opforge-docs ALL DEPENDS ${reference} ${supported})
add_dependencies(opforge-docs opforge-ods)
add_custom_target(opforge-update-docs
  COMMAND ${CMAKE_COMMAND} -E copy ${reference} ${supported} ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS opforge-docs)

# The tests build the examples as projects of their own. This gives clang-tidy their flags.
file(GLOB_RECURSE examples CONFIGURE_DEPENDS examples/*.cpp)
add_library(opforge-examples OBJECT EXCLUDE_FROM_ALL ${examples})
target_link_libraries(opforge-examples PRIVATE Opforge::Compiler)
