nvlsim_tests(cli SOURCES command_line_test.cpp inputs_kept_test.cpp whole_output_test.cpp USES result PRIVATE test_program)
