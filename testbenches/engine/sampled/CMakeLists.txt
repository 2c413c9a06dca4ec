nvlsim_tests(sampled
  SOURCES arrival_curve_test.cpp differential_test.cpp end_queue_test.cpp level_choice_test.cpp random_job.cpp
    sampled_test.cpp zoom_test.cpp
  PRIVATE test_simulation test_program)
