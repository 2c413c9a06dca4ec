add_test(NAME Stored.ResultsHaveNotChanged
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/same_results.py $<TARGET_FILE:nvlsim>)
add_test(NAME Stored.ThreadsChangeNoResult
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/same_results.py $<TARGET_FILE:nvlsim> --threads 1 3 --runs 30)
