find_package(spdlog REQUIRED)

opforge_layer(registry
  Attributes.cpp
  Axes.cpp
  AxisValues.cpp
  Condition.cpp
  DType.cpp
  Dim.cpp
  DimParser.cpp
  DimPrinter.cpp
  Division.cpp
  Expr.cpp
  Extrema.cpp
  Format.cpp
  Intervals.cpp
  Layout.cpp
  Log.cpp
  OpContext.cpp
  OpDef.cpp
  Plugin.cpp
  Ranges.cpp
  Registry.cpp
  Scalar.cpp
  Shape.cpp
  Symbols.cpp
  TensorDesc.cpp
  Text.cpp)
opforge_precompile_standard_headers(registry)
target_link_libraries(opforge-registry PUBLIC fmt::fmt PRIVATE spdlog::spdlog ${CMAKE_DL_LIBS})
