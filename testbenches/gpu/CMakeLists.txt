nvlsim_tests(gpu SOURCES remote_memory_test.cpp tlm_sockets_test.cpp USES fabric)
