nvlsim_tests(core SOURCES input_test.cpp USES core)
