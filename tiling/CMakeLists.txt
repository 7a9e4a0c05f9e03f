find_package(Boost CONFIG REQUIRED)
find_package(nlohmann_json REQUIRED)

# Each file in targets/ is built in, as a {name, text} entry.
file(GLOB target_files CONFIGURE_DEPENDS targets/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${target_files})
set(entries "")
foreach(path IN LISTS target_files)
  cmake_path(GET path STEM name)
  file(READ ${path} text)
  string(APPEND entries "BuiltinTarget{\"${name}\", R\"json(${text})json\"},\n")
endforeach()
file(CONFIGURE OUTPUT BuiltinTargets.inc CONTENT "@entries@" @ONLY)

opforge_layer(tiling
  Plan.cpp
  Rules.cpp
  StridedMap.cpp
  Target.cpp
  TileGrid.cpp
  Tiling.cpp
  Window.cpp
  common/HeavyOps.cpp
  common/Lines.cpp
  common/PlanCheck.cpp
  common/SlidingWindow.cpp
  fusion/Fusion.cpp
  graph/ArenaPacking.cpp
  graph/FormatSearch.cpp
  graph/MinCut.cpp
  maps/Compose.cpp
  maps/GatherMap.cpp
  maps/LayoutMap.cpp
  maps/MoveRules.cpp
  maps/MovedValues.cpp
  ops/index/Gather.cpp
  ops/index/NonZero.cpp
  ops/index/Scatter.cpp
  ops/index/ShapeOps.cpp
  ops/math/Elementwise.cpp
  ops/math/Norm.cpp
  ops/math/Reduce.cpp
  ops/math/Softmax.cpp
  ops/math/TopK.cpp
  ops/move/Broadcast.cpp
  ops/move/Concat.cpp
  ops/move/Pad.cpp
  ops/move/Reshape.cpp
  ops/move/Slice.cpp
  ops/move/Space.cpp
  ops/move/TExpandS.cpp
  ops/move/TransData.cpp
  ops/move/Transpose.cpp
  ops/nn/Conv.cpp
  ops/nn/MatMul.cpp
  ops/nn/Pool.cpp
  ops/nn/Resize.cpp
  targets/TargetFile.cpp)
opforge_precompile_standard_headers(tiling)
target_include_directories(opforge-tiling PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(opforge-tiling
  PUBLIC opforge-infershape
  PRIVATE Boost::headers nlohmann_json::nlohmann_json)

opforge_library(Rules tiling infershape registry)
target_link_libraries(OpforgeRules PUBLIC fmt::fmt)
