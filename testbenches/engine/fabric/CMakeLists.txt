nvlsim_tests(fabric
  SOURCES bandwidth_test.cpp child_process_test.cpp collective_test.cpp deadlock_test.cpp errors_test.cpp
          exactness_test.cpp lane_fault_test.cpp scoreboard_test.cpp switch_test.cpp
  PRIVATE test_simulation)
