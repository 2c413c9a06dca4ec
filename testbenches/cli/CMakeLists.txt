nvlsim_tests(cli SOURCES command_line_test.cpp USES result PRIVATE test_program)
