add_library(level_comparison STATIC comparison.cpp)
target_include_directories(level_comparison PUBLIC ${PROJECT_SOURCE_DIR}/testbenches)
target_link_libraries(level_comparison PUBLIC nvlsim_simulation fmt::fmt)

add_executable(compare_levels compare_levels.cpp)
target_link_libraries(compare_levels PRIVATE level_comparison)

foreach(target IN ITEMS level_comparison compare_levels)
  nvlsim_set_warnings(${target})
  target_compile_options(${target} PRIVATE -O0)
endforeach()

nvlsim_tests(flow SOURCES closed_form_test.cpp level_test.cpp USES flow trace PRIVATE level_comparison)
