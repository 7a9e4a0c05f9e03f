find_package(spdlog REQUIRED)

opforge_layer(registry
  Attributes.cpp
  Axes.cpp
  AxisValues.cpp
  DType.cpp
  Format.cpp
  Layout.cpp
  OpContext.cpp
  OpDef.cpp
  Plugin.cpp
  Registry.cpp
  Scalar.cpp
  Shape.cpp
  TensorDesc.cpp
  element/Builder.cpp
  element/Element.cpp
  element/Program.cpp
  support/Log.cpp
  support/Text.cpp
  symbolic/Condition.cpp
  symbolic/Dim.cpp
  symbolic/DimParser.cpp
  symbolic/DimPrinter.cpp
  symbolic/Division.cpp
  symbolic/Expr.cpp
  symbolic/Extrema.cpp
  symbolic/Intervals.cpp
  symbolic/Ranges.cpp
  symbolic/Symbols.cpp)
opforge_precompile_standard_headers(registry)
target_link_libraries(opforge-registry PUBLIC fmt::fmt PRIVATE spdlog::spdlog ${CMAKE_DL_LIBS})
