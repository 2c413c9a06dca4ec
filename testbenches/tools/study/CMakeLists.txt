nvlsim_tests(study
  SOURCES campaign_test.cpp rare_events_test.cpp study_bench.cpp sweep_test.cpp
  USES study reliability phy
  PRIVATE test_program)

add_test(NAME Slurm.GivesTheSameTables COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/slurm_test.sh $<TARGET_FILE:nvlsim>)
set_tests_properties(Slurm.GivesTheSameTables PROPERTIES SKIP_RETURN_CODE 77)
