add_executable(calibrate calibrate.cpp)
target_link_libraries(calibrate PRIVATE nvlsim_validation fmt::fmt)
nvlsim_set_warnings(calibrate)
target_compile_options(calibrate PRIVATE -O0)

nvlsim_tests(validation
  SOURCES accuracy_test.cpp log_reader_test.cpp nccl_model_test.cpp validate_log_test.cpp
  USES validation
  PRIVATE test_program test_simulation nlohmann_json::nlohmann_json)
