nvlsim_tests(link SOURCES link_end_test.cpp training_test.cpp USES link scenario)
