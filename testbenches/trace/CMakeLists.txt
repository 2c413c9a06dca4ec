nvlsim_tests(trace
  SOURCES formats_test.cpp harness.cpp input_test.cpp samples_test.cpp workload_test.cpp
  USES trace
  PRIVATE ZLIB::ZLIB)
