add_library(test_support STATIC files.cpp main.cpp)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/testbenches)
target_compile_definitions(test_support PRIVATE NVLSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC nvlsim_core GTest::gmock fmt::fmt)
nvlsim_set_warnings(test_support)

add_library(test_simulation STATIC simulation.cpp)
target_link_libraries(test_simulation PUBLIC test_support nvlsim_fabric)
nvlsim_set_warnings(test_simulation)
