cmake_minimum_required(VERSION 3.25)
project(rules CXX)

set(OPFORGE_URL "" CACHE STRING "opforge's git repository")
set(OPFORGE_TAG main CACHE STRING "The commit, tag or branch to build")

set(OPFORGE_RUNTIME OFF)
include(FetchContent)
FetchContent_Declare(opforge GIT_REPOSITORY ${OPFORGE_URL} GIT_TAG ${OPFORGE_TAG})
FetchContent_MakeAvailable(opforge)

add_executable(plan-pad PlanPad.cpp)
target_link_libraries(plan-pad PRIVATE Opforge::Rules)
