nvlsim_tests(cli SOURCES command_line_test.cpp USES result)
target_compile_definitions(cli_tests PRIVATE NVLSIM_PROGRAM="$<TARGET_FILE:nvlsim>")
add_dependencies(cli_tests nvlsim)
