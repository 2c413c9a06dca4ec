foreach(plugin IN ITEMS policies foreign)
  add_library(${plugin}_plugin MODULE ${plugin}_plugin.cpp)
  target_link_libraries(${plugin}_plugin PRIVATE nvlsim::plugin)
  nvlsim_set_warnings(${plugin}_plugin)
  set_target_properties(${plugin}_plugin PROPERTIES PREFIX "")
endforeach()

nvlsim_tests(api SOURCES components_test.cpp plugins_test.cpp USES api PRIVATE test_program)
add_dependencies(api_tests policies_plugin foreign_plugin nvlsim_nvml)
target_compile_definitions(api_tests PRIVATE SC_INCLUDE_DYNAMIC_PROCESSES
  NVLSIM_PLUGIN_FOLDER="${CMAKE_CURRENT_BINARY_DIR}" NVLSIM_OTHER_LIBRARY="$<TARGET_FILE:nvlsim_nvml>")
