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
  Assignment.cpp
  Broadcast.cpp
  Compose.cpp
  Concat.cpp
  Conv.cpp
  Elementwise.cpp
  Fusion.cpp
  Gather.cpp
  GatherMap.cpp
  HeavyOps.cpp
  LayoutMap.cpp
  Lines.cpp
  MatMul.cpp
  MinCut.cpp
  MoveRules.cpp
  MovedValues.cpp
  Norm.cpp
  Packing.cpp
  Pad.cpp
  Plan.cpp
  PlanCheck.cpp
  Pool.cpp
  Reduce.cpp
  Reshape.cpp
  Resize.cpp
  Rules.cpp
  Scan.cpp
  Scatter.cpp
  Search.cpp
  ShapeOps.cpp
  Slice.cpp
  SlidingWindow.cpp
  Softmax.cpp
  Space.cpp
  StridedMap.cpp
  TExpandS.cpp
  Target.cpp
  TargetFile.cpp
  TileGrid.cpp
  Tiling.cpp
  TransData.cpp
  Transpose.cpp
  Window.cpp)
opforge_precompile_standard_headers(tiling)
target_include_directories(opforge-tiling PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(opforge-tiling
  PUBLIC opforge-infershape
  PRIVATE Boost::headers nlohmann_json::nlohmann_json)

opforge_library(Rules tiling infershape registry)
target_link_libraries(OpforgeRules PUBLIC fmt::fmt)
