nvlsim_tests(faults
  SOURCES field_reports_test.cpp heat_test.cpp plausibility_test.cpp policy_test.cpp
          random_schedules_test.cpp response_test.cpp schedule_test.cpp
          protocol_faults_test.cpp
  PRIVATE test_simulation)
