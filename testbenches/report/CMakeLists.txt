nvlsim_tests(report SOURCES samples_test.cpp wire_use_test.cpp PRIVATE test_simulation)
