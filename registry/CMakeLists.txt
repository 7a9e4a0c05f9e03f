find_package(spdlog REQUIRED)

opforge_layer(registry)
target_link_libraries(opforge-registry PUBLIC fmt::fmt PRIVATE spdlog::spdlog ${CMAKE_DL_LIBS})
