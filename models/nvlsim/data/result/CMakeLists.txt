nvlsim_layer(result
  SOURCES alert_score.cpp burn_in.cpp job_record.cpp packed.cpp port_counters.cpp result.cpp samples.cpp summary.cpp unmeasured.cpp
          wire_use.cpp
  ALONE job_json.cpp result_json.cpp samples_json.cpp traffic_json.cpp timeline.cpp
  USES core protocol
  PRIVATE nlohmann_json::nlohmann_json)
