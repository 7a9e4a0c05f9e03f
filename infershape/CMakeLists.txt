opforge_layer(infershape
  Axes.cpp
  Elementwise.cpp
  Infer.cpp
  Pad.cpp
  Reduce.cpp
  Rules.cpp
  ShapeOps.cpp
  TExpandS.cpp)
target_link_libraries(opforge-infershape PUBLIC opforge-registry)
