find_package(spdlog REQUIRED)

opforge_layer(registry
  Attributes.cpp
  Axes.cpp
  AxisValues.cpp
  DType.cpp
  Dim.cpp
  Format.cpp
  Layout.cpp
  Log.cpp
  OpContext.cpp
  OpDef.cpp
  Registry.cpp
  Scalar.cpp
  Shape.cpp
  TensorDesc.cpp)
find_package(fmt REQUIRED)
target_link_libraries(opforge-registry PUBLIC fmt::fmt PRIVATE spdlog::spdlog)
