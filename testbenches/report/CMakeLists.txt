nvlsim_tests(report
  SOURCES finding_test.cpp page_test.cpp samples_test.cpp wire_use_test.cpp
  USES report
  PRIVATE test_simulation)
target_compile_definitions(report_tests PRIVATE NVLSIM_PROGRAM="$<TARGET_FILE:nvlsim>")
add_dependencies(report_tests nvlsim)
