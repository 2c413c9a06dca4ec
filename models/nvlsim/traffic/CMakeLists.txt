nvlsim_layer(traffic
  SOURCES algorithms.cpp connection.cpp job_data.cpp kernels.cpp nccl_tuner.cpp operation_clock.cpp packet_transport.cpp planner.cpp scoreboard.cpp synthetic.cpp workload_replay.cpp
  USES core protocol topology trace scenario result gpu)
