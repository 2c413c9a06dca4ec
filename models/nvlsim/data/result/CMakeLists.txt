nvlsim_layer(result
  SOURCES alert_score.cpp burn_in.cpp job_json.cpp job_record.cpp packed.cpp port_counters.cpp port_json.cpp result.cpp
          result_json.cpp samples.cpp samples_json.cpp summary.cpp timeline.cpp traffic_json.cpp unmeasured.cpp wire_use.cpp
  USES core protocol
  PRIVATE nlohmann_json::nlohmann_json)
