option(NVLSIM_BUILD_FUZZERS "Build a libFuzzer target for each parser (needs Clang)" OFF)

# The entries are always declared, so that clang-tidy sees them. See scripts/fuzz.sh.
function(nvlsim_fuzzers entry libraries)
  add_library(${entry} OBJECT EXCLUDE_FROM_ALL ${entry}.cpp)
  target_link_libraries(${entry} PUBLIC ${libraries} fmt::fmt)
  nvlsim_set_warnings(${entry})
  if(NOT NVLSIM_BUILD_FUZZERS)
    return()
  endif()
  foreach(parser IN LISTS ARGN)
    add_executable(fuzz-${parser})
    target_link_libraries(fuzz-${parser} PRIVATE ${entry})
    target_link_options(fuzz-${parser} PRIVATE -fsanitize=fuzzer)
  endforeach()
endfunction()

nvlsim_fuzzers(trace_fuzzer nvlsim_trace
  archive chakra csv flight-recorder kineto msccl nccl-inspector nccl-log pytorch-et simai)
nvlsim_fuzzers(text_fuzzer "nvlsim_diagnosis;nvlsim_study" counters faults nccl-tests result study sweep-csv system)
if(NVLSIM_BUILD_FUZZERS)
  target_compile_definitions(nvlsim_trace PUBLIC NVLSIM_FUZZING)
  # Linking validation and report for one reader each would build the whole simulator under the sanitizers.
  set(readers report/study_table.cpp validation/benchmarks.cpp validation/nccl_tests_header.cpp
              validation/nccl_tests_identity.cpp validation/nccl_tests_log.cpp validation/nccl_tests_row.cpp)
  list(TRANSFORM readers PREPEND ${PROJECT_SOURCE_DIR}/models/nvlsim/tools/)
  target_sources(text_fuzzer PRIVATE ${readers})
endif()
