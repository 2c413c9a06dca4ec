nvlsim_tests(nvswitch SOURCES arbiter_test.cpp USES nvswitch)
