nvlsim_tests(counters
  SOURCES catalogue_test.cpp check_test.cpp diagnosis_test.cpp paste_test.cpp registers_test.cpp twin_test.cpp
    views_test.cpp
  USES telemetry health diagnosis PRIVATE test_simulation)

nvlsim_tests(fleet SOURCES fleet_test.cpp USES core PRIVATE test_program nlohmann_json::nlohmann_json)
target_compile_definitions(fleet_tests PRIVATE NVLSIM_STAND_INS="$<TARGET_FILE_DIR:dcgmi>")
add_dependencies(fleet_tests dcgmi nvidia-smi)

add_test(NAME Counters.Commands COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/commands_test.sh $<TARGET_FILE:nvlsim>)

# Real clients, which scripts/setup_clients.sh fetches. Without them these are skipped.
foreach(client nvml prometheus)
  add_test(NAME Counters.RealClient.${client}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run_client_test.sh ${client}_test.py)
  set_tests_properties(Counters.RealClient.${client} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
    "NVLSIM=$<TARGET_FILE:nvlsim>;LD_LIBRARY_PATH=$<TARGET_FILE_DIR:nvlsim_nvml>")
endforeach()

# Python can load a library built with AddressSanitizer only if the runtime comes first, and its own leaks are
# none of ours.
if(asan_runtime)
  set_property(TEST Counters.RealClient.nvml APPEND PROPERTY ENVIRONMENT
    "LD_PRELOAD=${asan_runtime} libstdc++.so.6" "ASAN_OPTIONS=detect_leaks=0")
endif()
