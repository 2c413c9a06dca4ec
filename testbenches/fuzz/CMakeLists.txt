# Always declared, so that clang-tidy sees it; built only with NVLSIM_BUILD_FUZZERS. See scripts/fuzz.sh.
add_library(fuzz_entry OBJECT EXCLUDE_FROM_ALL trace_fuzzer.cpp)
target_link_libraries(fuzz_entry PUBLIC nvlsim_trace fmt::fmt)
nvlsim_set_warnings(fuzz_entry)

option(NVLSIM_BUILD_FUZZERS "Build a libFuzzer target for each trace parser (needs Clang)" OFF)
if(NVLSIM_BUILD_FUZZERS)
  target_compile_definitions(nvlsim_trace PUBLIC NVLSIM_FUZZING)
  foreach(parser archive chakra csv flight-recorder kineto msccl nccl-inspector nccl-log pytorch-et simai)
    add_executable(fuzz-${parser})
    target_link_libraries(fuzz-${parser} PRIVATE fuzz_entry)
    target_link_options(fuzz-${parser} PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()
