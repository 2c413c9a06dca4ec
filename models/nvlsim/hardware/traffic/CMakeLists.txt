nvlsim_layer(traffic
  SOURCES algorithms.cpp collective_generator.cpp connection.cpp job_data.cpp job_part.cpp job_table.cpp
          kernels.cpp nccl_tuner.cpp operation_clock.cpp operation_log.cpp packet_transport.cpp patterns.cpp
          planner.cpp receive_buffer.cpp scoreboard.cpp synthetic.cpp synthetic_generator.cpp
          flow_generator.cpp latency_histogram.cpp load.cpp traffic_meter.cpp
          inference_algorithms.cpp library_choice.cpp workload_replay.cpp
  USES core protocol topology trace scenario result kernel gpu)
