nvlsim_tests(trace
  SOURCES
    coverage_test.cpp formats_test.cpp harness.cpp input_test.cpp samples_test.cpp workload_test.cpp writers_test.cpp
  USES trace
  PRIVATE ZLIB::ZLIB)
nvlsim_tests(trace_command SOURCES command_test.cpp USES result PRIVATE test_program)
