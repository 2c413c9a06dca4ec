add_test(NAME Stored.ResultsHaveNotChanged
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/same_results.py $<TARGET_FILE:nvlsim>)
set_tests_properties(Stored.ResultsHaveNotChanged PROPERTIES TIMEOUT 300)
