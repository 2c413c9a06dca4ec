# Stand-ins for NVIDIA's programs. They lie in a folder of their own, so they hide the real ones only where PATH
# names it.
nvlsim_layer(stand_ins COLD
  SOURCES dcgmi_program.cpp stand_in_main.cpp
  USES core telemetry health
  PRIVATE nlohmann_json::nlohmann_json)

foreach(program nvidia-smi dcgmi)
  string(REPLACE - _ name ${program})
  add_executable(${program} ${name}_main.cpp)
  target_link_libraries(${program} PRIVATE nvlsim_stand_ins fmt::fmt)
  nvlsim_set_warnings(${program})
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/nvlsim/bin)
  install(TARGETS ${program} RUNTIME DESTINATION lib/nvlsim/bin)
endforeach()
