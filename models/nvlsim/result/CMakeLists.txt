nvlsim_layer(result
  SOURCES port_counters.cpp result_json.cpp summary.cpp
  USES core
  PRIVATE nlohmann_json::nlohmann_json)
