nvlsim_tests(report
  SOURCES finding_test.cpp page_test.cpp samples_test.cpp study_table_test.cpp timeline_test.cpp wire_use_test.cpp
  USES report
  PRIVATE test_program test_simulation nlohmann_json::nlohmann_json)
