nvlsim_layer(simulation COLD
  SOURCES child_process.cpp level_choice.cpp long_job.cpp policies.cpp run_cost.cpp run_features.cpp sampling_lab.cpp simulate.cpp
          reruns.cpp simulation.cpp step_lab.cpp why.cpp zoom.cpp
  USES core scenario result traffic flow fabric sampled job probes)
