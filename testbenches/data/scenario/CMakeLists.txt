nvlsim_tests(scenario SOURCES system_test.cpp USES scenario)
