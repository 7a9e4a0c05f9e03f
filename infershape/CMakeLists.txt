opforge_layer(infershape
  Elementwise.cpp
  Infer.cpp
  Pad.cpp
  Reduce.cpp
  Rules.cpp
  ShapeOps.cpp
  TExpandS.cpp
  TransData.cpp)
target_link_libraries(opforge-infershape PUBLIC opforge-registry)
