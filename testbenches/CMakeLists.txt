find_package(GTest REQUIRED)
include(GoogleTest)

# One executable for each folder. CTest runs every test as a process of its own.
function(nvlsim_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 tests "" "" "SOURCES;USES;PRIVATE")
  list(TRANSFORM tests_USES PREPEND nvlsim_)
  add_executable(${name}_tests ${tests_SOURCES})
  target_link_libraries(${name}_tests PRIVATE ${tests_USES} ${tests_PRIVATE} test_support)
  set_target_properties(${name}_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  nvlsim_set_warnings(${name}_tests)
  # The time goes into the model, which is optimised; optimising the tests only slows the build.
  target_compile_options(${name}_tests PRIVATE -O0)
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
endfunction()

add_subdirectory(support)
# As the wings of models/nvlsim:
foreach(folder IN ITEMS
    base data/scenario data/trace hardware engine/flow engine/fabric engine/sampled engine/faults engine/api
    monitoring/counters tools/study tools/validation tools/report tools/cli)
  add_subdirectory(${folder})
endforeach()
# The product as a whole:
add_subdirectory(examples)
add_subdirectory(fuzz)
add_subdirectory(docs)
add_subdirectory(stored)
