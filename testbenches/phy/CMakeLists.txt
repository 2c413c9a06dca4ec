nvlsim_tests(phy SOURCES crc_test.cpp error_process_test.cpp fec_test.cpp framing_test.cpp USES phy)
