cmake_minimum_required(VERSION 3.25)
project(embed C CXX)

find_package(Opforge REQUIRED)

add_executable(run-model RunModel.cpp)
target_link_libraries(run-model PRIVATE Opforge::Compiler)
