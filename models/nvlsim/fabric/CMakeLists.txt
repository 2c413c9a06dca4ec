nvlsim_layer(fabric
  SOURCES child_process.cpp error_spread.cpp event_log.cpp fabric.cpp fabric_manager.cpp job_scope.cpp
          packet_log.cpp platform.cpp policy_log.cpp port_faults.cpp run_features.cpp sampler.cpp simulate.cpp
          waveform.cpp
  USES core scenario result link pcie nvswitch gpu traffic flow rtl)
