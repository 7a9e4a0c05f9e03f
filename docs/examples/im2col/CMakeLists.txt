cmake_minimum_required(VERSION 3.25)
project(im2col CXX)

find_package(Opforge REQUIRED COMPONENTS Rules)

add_library(im2col MODULE Im2col.cpp)
target_link_libraries(im2col PRIVATE Opforge::Rules)
