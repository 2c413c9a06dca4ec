nvlsim_layer(cli COLD
  SOURCES
    bench_command.cpp
    bench_p2p.cpp
    bench_tables.cpp
    burn_in_command.cpp
    campaign_command.cpp
    counter_moves.cpp
    counters_command.cpp
    counters_json.cpp
    fault_option.cpp
    health_commands.cpp
    mttf_command.cpp
    nccl_tests_options.cpp
    params_command.cpp
    plugins.cpp
    report_command.cpp
    run_command.cpp
    simulation_options.cpp
    smi_command.cpp
    study_options.cpp
    sweep_command.cpp
    systems_command.cpp
    topo_command.cpp
    trace_command.cpp
    traffic_command.cpp
    validate_command.cpp
    validate_matrices.cpp
  ALONE command.cpp
  USES core scenario trace result telemetry health diagnosis flow simulation validation study reliability report
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_compile_definitions(nvlsim_cli PRIVATE NVLSIM_VERSION="${PROJECT_VERSION}")

add_executable(nvlsim main.cpp)
target_link_libraries(nvlsim PRIVATE nvlsim_cli)
nvlsim_set_warnings(nvlsim)
