cmake_minimum_required(VERSION 3.25)
project(toy C CXX)

find_package(Opforge REQUIRED)

add_executable(toy-opt ToyOpt.cpp)
target_link_libraries(toy-opt PRIVATE Opforge::Compiler)
