cmake_minimum_required(VERSION 3.25)
project(embed C CXX)

find_package(Opforge REQUIRED)

add_executable(my-opt MyOpt.cpp)
target_link_libraries(my-opt PRIVATE Opforge::Compiler)
