nvlsim_layer(job
  SOURCES drain_policy.cpp fabric_state.cpp job_account.cpp long_job_driver.cpp steady_load.cpp
  USES core faults scenario result flow fabric)
