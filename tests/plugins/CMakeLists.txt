# Plugins for the tests to load, as lib/test/<name>.so. Further arguments are definitions.
function(opforge_test_plugin name source)
  add_library(opforge-test-${name} MODULE ${source})
  target_link_libraries(opforge-test-${name} PRIVATE Opforge::Runtime)
  target_compile_definitions(opforge-test-${name} PRIVATE ${ARGN})
  # Hidden, as many projects build: a plan's type must still be recognised across libraries.
  set_target_properties(opforge-test-${name} PROPERTIES
    OUTPUT_NAME ${name} PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/test
    CXX_VISIBILITY_PRESET hidden)
  target_compile_options(opforge-test-${name} PRIVATE -O0)
  add_dependencies(opforge-test-plugins opforge-test-${name})
endfunction()

add_custom_target(opforge-test-plugins)
opforge_test_plugin(im2col ${PROJECT_SOURCE_DIR}/docs/examples/im2col/Im2col.cpp)
opforge_test_plugin(sound Sound.cpp)
opforge_test_plugin(derived Derived.cpp)
opforge_test_plugin(faulty Faulty.cpp)
opforge_test_plugin(unloadable Unloadable.cpp)
opforge_test_plugin(other-abi Unresolved.cpp)
opforge_test_plugin(unresolved Unresolved.cpp SAME_ABI)
if(OPFORGE_COMPILER)
  opforge_test_plugin(shape-interface ShapeInterface.cpp)
  target_link_libraries(opforge-test-shape-interface PRIVATE Opforge::Compiler)
endif()
