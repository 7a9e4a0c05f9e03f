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

opforge_find_families(families ops/*/*.cpp TilingFamilies.inc)
opforge_layer(tiling
  ${families}
  Plan.cpp
  Rules.cpp
  StridedMap.cpp
  Target.cpp
  TileGrid.cpp
  Tiling.cpp
  Window.cpp
  chip/Block.cpp
  chip/Fingerprint.cpp
  chip/Folds.cpp
  chip/Functions.cpp
  chip/Kernels.cpp
  chip/Lanes.cpp
  chip/MapReduce.cpp
  chip/MapReduceTiles.cpp
  chip/Moves.cpp
  chip/Primitives.cpp
  chip/Product.cpp
  chip/ProductTiles.cpp
  chip/RowGather.cpp
  chip/Schedule.cpp
  chip/TapMap.cpp
  chip/TapTiles.cpp
  chip/TileSearch.cpp
  chip/VectorProgram.cpp
  common/HeavyOps.cpp
  common/Lines.cpp
  common/MapReduce.cpp
  common/PlanCheck.cpp
  common/ResizeTable.cpp
  common/SlidingWindow.cpp
  cost/Cube.cpp
  cost/Instructions.cpp
  fusion/Fusion.cpp
  fusion/MapReduceFusion.cpp
  graph/ArenaPacking.cpp
  graph/FormatSearch.cpp
  graph/MinCut.cpp
  maps/Compose.cpp
  maps/GatherMap.cpp
  maps/LayoutMap.cpp
  maps/MoveRules.cpp
  maps/MovedValues.cpp
  targets/TargetFile.cpp)
opforge_precompile_standard_headers(tiling)
target_link_libraries(opforge-tiling
  PUBLIC opforge-infershape
  PRIVATE Boost::headers nlohmann_json::nlohmann_json)

opforge_library(Rules tiling infershape registry)
target_link_libraries(OpforgeRules PUBLIC fmt::fmt)
