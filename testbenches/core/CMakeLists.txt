nvlsim_tests(core SOURCES command_files_test.cpp input_test.cpp pasted_text_test.cpp USES core)
