function(nvlsim_set_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${NVLSIM_WARNINGS_AS_ERRORS})
endfunction()

# One library for each folder of models/nvlsim. USES names the layers that it may include, which must come
# earlier in models/CMakeLists.txt; scripts/lint.sh holds the #include lines to the same order.
# COLD marks a layer in which no run spends its time: optimising it less shortens the build.
# ALONE names sources with a heavy header, so that a change to the others does not compile it again.
function(nvlsim_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "COLD" "" "SOURCES;ALONE;USES;PUBLIC;PRIVATE")
  list(TRANSFORM layer_USES PREPEND nvlsim_)
  foreach(used IN LISTS layer_USES)
    if(NOT TARGET ${used})
      message(FATAL_ERROR "nvlsim_${name} may not use ${used}, which does not come before it")
    endif()
  endforeach()
  add_library(nvlsim_${name} STATIC ${layer_SOURCES} ${layer_ALONE})
  set_source_files_properties(${layer_ALONE} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  if(layer_COLD)
    target_compile_options(nvlsim_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
  if(CMAKE_POSITION_INDEPENDENT_CODE)
    target_compile_options(nvlsim_${name} PRIVATE -fno-semantic-interposition)  # so that calls still inline
  endif()
  target_include_directories(nvlsim_${name} PUBLIC ${PROJECT_SOURCE_DIR}/models)
  target_link_libraries(nvlsim_${name} PUBLIC ${layer_USES} ${layer_PUBLIC} PRIVATE ${layer_PRIVATE} fmt::fmt)
  # A folder as one unit builds and lints in a fraction of the time, and its hot loops can inline across files.
  set_target_properties(nvlsim_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  nvlsim_set_warnings(nvlsim_${name})
  target_compile_options(nvlsim_${name} PRIVATE -Wconversion -Wno-sign-conversion)
endfunction()
