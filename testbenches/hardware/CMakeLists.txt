nvlsim_tests(hardware
  SOURCES gpu/requester_test.cpp kernel/crew_test.cpp kernel/timebase_test.cpp link/link_end_test.cpp
          link/protocols_test.cpp link/training_test.cpp
          nvswitch/arbiter_test.cpp nvswitch/crossbar_test.cpp nvswitch/sharp_unit_test.cpp phy/framing_test.cpp
          phy/lane_errors_test.cpp
  USES link nvswitch gpu scenario simulation)
nvlsim_tests(memory SOURCES memory/remote_memory_test.cpp memory/tlm_sockets_test.cpp USES api)
add_subdirectory(rtl)
