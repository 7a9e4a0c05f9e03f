opforge_layer(infershape)
target_link_libraries(opforge-infershape PUBLIC opforge-registry)
