nvlsim_tests(cli SOURCES command_line_test.cpp inputs_kept_test.cpp out_of_memory_test.cpp whole_output_test.cpp
  USES result PRIVATE test_program)

nvlsim_tests(figures SOURCES honest_figures_test.cpp link_design_test.cpp inference_test.cpp rack_design_test.cpp
  long_job_test.cpp USES result PRIVATE test_program nlohmann_json::nlohmann_json)

add_test(NAME Settings.NoneIsIgnoredInSilence COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/settings_test.py $<TARGET_FILE:nvlsim>)
