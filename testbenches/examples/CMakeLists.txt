# They see nvlsim as an outside program does. scripts/test-packages.sh also builds them against the packages.
foreach(example fifo_switch link_tap remote_memory run_jobs)
  add_executable(${example}_example ${example}.cpp)
  target_link_libraries(${example}_example PRIVATE nvlsim::nvlsim)
  nvlsim_set_warnings(${example}_example)
  target_compile_options(${example}_example PRIVATE -O0)
endforeach()
add_library(fixed_priority MODULE fixed_priority.cpp)
target_link_libraries(fixed_priority PRIVATE nvlsim::plugin)
nvlsim_set_warnings(fixed_priority)

# The manual's pages run the other three.
add_test(NAME Example.RemoteMemory COMMAND remote_memory_example)
add_test(NAME Example.RunJobs COMMAND run_jobs_example ${PROJECT_SOURCE_DIR}/traces)
