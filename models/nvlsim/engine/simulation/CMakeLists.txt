nvlsim_layer(simulation
  SOURCES child_process.cpp level_choice.cpp policies.cpp run_cost.cpp run_features.cpp sampling_lab.cpp simulate.cpp
          reruns.cpp simulation.cpp why.cpp zoom.cpp
  USES core scenario result traffic flow fabric sampled probes)
