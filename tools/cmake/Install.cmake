# What `cmake --install` gives. The headers listed here are the public API.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Opforge)
set(components "")

# Installs files from `root`/`folder` as opforge/`folder`/.
function(opforge_install_headers root folder)
  list(TRANSFORM ARGN PREPEND ${root}/${folder}/ OUTPUT_VARIABLE files)
  install(FILES ${files} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/opforge/${folder})
endfunction()

# Installs a binary that finds our libraries at `rpath`, and those outside the
# loader's path, such as MLIR, where the build found them.
function(opforge_install_binary target rpath)
  # To patch a path later, CMake would pad it with empty entries, which stand for the current folder.
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH "${rpath}" INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${target} ${ARGN})
endfunction()

macro(opforge_install_library name)
  opforge_install_binary(Opforge${name} $ORIGIN EXPORT Opforge${name} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT Opforge${name} NAMESPACE Opforge:: DESTINATION ${package_dir})
  list(APPEND components ${name})
endmacro()

opforge_install_library(Rules)
opforge_install_headers(${PROJECT_SOURCE_DIR} registry
  Attributes.h Axes.h AxisValues.h DType.h Dim.h Element.h Format.h Formats.def Formatting.h Layout.h Log.h Math.h
  OpContext.h OpDef.h Plugin.h Registry.h Result.h Scalar.h Shape.h TensorDesc.h)
opforge_install_headers(${PROJECT_SOURCE_DIR} infershape Composer.h FormatRule.h Infer.h Rules.h)
opforge_install_headers(${PROJECT_SOURCE_DIR} tiling Plan.h Rules.h StridedMap.h Target.h TileGrid.h Tiling.h Window.h)

if(OPFORGE_RUNTIME)
  opforge_install_library(Runtime)
  opforge_install_headers(${PROJECT_SOURCE_DIR} kernels Builtins.h CApi.h DeviceApi.h Kernel.h Parallel.h TensorView.h)
endif()

if(OPFORGE_COMPILER)
  opforge_install_library(Compiler)
  # Launches are how our passes talk to each other, and may change. Tile programs have no C++ API.
  file(GLOB operators RELATIVE ${PROJECT_SOURCE_DIR}/ops/ir/operators CONFIGURE_DEPENDS
    ${PROJECT_SOURCE_DIR}/ops/ir/operators/*.td)
  opforge_install_headers(${PROJECT_SOURCE_DIR} ops
    Dialect.h Dialect.td Init.h Onnx.h Ops.h Ops.td Passes.h Passes.td Precision.h Session.h ShapeAnalysis.h)
  opforge_install_headers(${PROJECT_SOURCE_DIR} ops/ir Layout.td)
  opforge_install_headers(${PROJECT_SOURCE_DIR} ops/ir/operators ${operators})
  opforge_install_headers(${generated_root}/opforge ops
    Attrs.h.inc Derived.td Dialect.h.inc Interfaces.h.inc Ops.h.inc Passes.h.inc)

  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  foreach(tool opforge opforge-opt)
    # The second is the build tree's layout.
    opforge_install_binary(${tool} "$ORIGIN/${bin_to_lib};$ORIGIN/../lib")
  endforeach()
  opforge_install_binary(OpforgePlugin $ORIGIN DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

configure_file(${CMAKE_CURRENT_LIST_DIR}/OpforgeConfig.cmake.in package/OpforgeConfig.cmake @ONLY)
write_basic_package_version_file(package/OpforgeConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})
