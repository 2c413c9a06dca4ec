cmake_minimum_required(VERSION 3.25)
project(nvlsim VERSION 0.1.0 DESCRIPTION "A cycle-approximate model of NVLink and NVSwitch" LANGUAGES CXX)

option(NVLSIM_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(NVLSIM_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/dependencies.cmake)
include(cmake/layers.cmake)
add_subdirectory(models)
include(cmake/package.cmake)

if(NVLSIM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(testbenches)
endif()
