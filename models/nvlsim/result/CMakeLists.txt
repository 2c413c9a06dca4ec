nvlsim_layer(result
  SOURCES port_counters.cpp summary.cpp
  ALONE result_json.cpp
  USES core
  PRIVATE nlohmann_json::nlohmann_json)
