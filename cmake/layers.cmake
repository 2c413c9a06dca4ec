function(nvlsim_set_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${NVLSIM_WARNINGS_AS_ERRORS})
endfunction()

# Adds the folders of models/nvlsim/WING. Each is built only once its includes keep to the order of the calls.
function(nvlsim_wing wing)
  foreach(name IN LISTS ARGN)
    add_subdirectory(nvlsim/${wing}/${name})
    list(APPEND nvlsim_folders ${wing}/${name})
    set(folder ${CMAKE_CURRENT_SOURCE_DIR}/nvlsim/${wing}/${name})
    set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_includes.cmake)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/*.h ${folder}/*.cpp)
    add_custom_command(OUTPUT ${name}.checked DEPENDS ${files} ${script} VERBATIM
      COMMENT "Checking the includes of ${wing}/${name}"
      COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} "-DALLOWED=${nvlsim_folders}" -P ${script}
      COMMAND ${CMAKE_COMMAND} -E touch ${name}.checked)
    add_custom_target(nvlsim_${name}_includes DEPENDS ${name}.checked)
    add_dependencies(nvlsim_${name} nvlsim_${name}_includes)
  endforeach()
  return(PROPAGATE nvlsim_folders)
endfunction()

# One library for each folder. USES names the earlier ones that it links.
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
  target_include_directories(nvlsim_${name} PUBLIC ${PROJECT_SOURCE_DIR}/models ${PROJECT_SOURCE_DIR}/models/include)
  target_link_libraries(nvlsim_${name} PUBLIC ${layer_USES} ${layer_PUBLIC} PRIVATE ${layer_PRIVATE} fmt::fmt)
  # A folder as one unit builds and lints in a fraction of the time, and its hot loops can inline across files.
  set_target_properties(nvlsim_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  nvlsim_set_warnings(nvlsim_${name})
  target_compile_options(nvlsim_${name} PRIVATE -Wconversion -Wno-sign-conversion)
endfunction()
