nvlsim_layer(simulation
  SOURCES child_process.cpp policies.cpp run_features.cpp simulate.cpp simulation.cpp
  USES core scenario result traffic flow fabric probes)
