nvlsim_tests(sampled SOURCES differential_test.cpp random_job.cpp PRIVATE test_simulation test_program)
