opforge_find_families(families ops/*/*.cpp ShapeFamilies.inc)
opforge_layer(infershape
  ${families}
  Composer.cpp
  FormatRule.cpp
  Infer.cpp
  Rules.cpp
  common/BlockedRules.cpp
  common/DataDependent.cpp
  common/FormulaRules.cpp
  common/Fusion.cpp
  common/Matching.cpp
  common/MoveOperands.cpp
  common/Picks.cpp
  common/Sampler.cpp
  common/SlidingWindow.cpp
  values/DimArithmetic.cpp
  values/Propagation.cpp
  values/Ratios.cpp
  values/Values.cpp)
opforge_precompile_standard_headers(infershape)
target_link_libraries(opforge-infershape PUBLIC opforge-registry)
