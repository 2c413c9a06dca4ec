nvlsim_layer(fabric
  SOURCES child_process.cpp error_spread.cpp event_log.cpp fabric.cpp fabric_manager.cpp packet_log.cpp
          platform.cpp port_faults.cpp sampler.cpp simulate.cpp waveform.cpp
  USES core scenario result link pcie nvswitch gpu traffic flow rtl)
