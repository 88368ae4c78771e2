cmake_minimum_required(VERSION 3.25)
project(bloomgrid VERSION 0.1.0 LANGUAGES C CXX)

option(BLOOMGRID_BUILD_TESTS "Build the test suite" ON)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(common)
add_subdirectory(schema)
add_subdirectory(cluster)
add_subdirectory(node)
add_subdirectory(router)
add_subdirectory(client)
add_subdirectory(tools)

include(cmake/package.cmake)

if(BLOOMGRID_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
