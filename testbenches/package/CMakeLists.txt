# A project outside nvlsim. scripts/test-packages.sh builds it both ways.
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)

if(NVLSIM_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(nvlsim GIT_REPOSITORY ${NVLSIM_GIT_URL} GIT_TAG main ${NVLSIM_FETCH_OPTIONS})
  FetchContent_MakeAvailable(nvlsim)
else()
  find_package(nvlsim 0.1 REQUIRED)
endif()

foreach(program run_jobs remote_memory link_tap fifo_switch)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE nvlsim::nvlsim)
endforeach()

add_library(fixed_priority MODULE fixed_priority.cpp)
target_link_libraries(fixed_priority PRIVATE nvlsim::plugin)
