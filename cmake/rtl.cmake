# Verilated blocks. Verilator's own verilate() compiles its runtime again for every target, and shows the
# generated headers to the code around them.
set(NVLSIM_RTL_LINK_LAYER "" CACHE STRING
  "SystemVerilog files, and options for Verilator, that define the nvl_link_layer behind --rtl in place of the stub")

find_program(VERILATOR verilator REQUIRED)
execute_process(COMMAND ${VERILATOR} --getenv VERILATOR_ROOT
  OUTPUT_VARIABLE verilator_root OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(Threads REQUIRED)

add_library(verilator_runtime STATIC ${verilator_root}/include/verilated.cpp
  ${verilator_root}/include/verilated_threads.cpp)
target_include_directories(verilator_runtime SYSTEM PUBLIC ${verilator_root}/include ${verilator_root}/include/vltstd)
# What the RTL prints must stay out of --json.
target_compile_options(verilator_runtime PRIVATE -w -O0 "-DVL_PRINTF(...)=std::fprintf(stderr,__VA_ARGS__)")
# Under Clang its assertions would need libatomic, and so would everyone who links nvlsim.
target_compile_definitions(verilator_runtime PRIVATE NDEBUG)
target_link_libraries(verilator_runtime PUBLIC Threads::Threads)
set_target_properties(verilator_runtime PROPERTIES UNITY_BUILD ON EXPORT_COMPILE_COMMANDS OFF)

# A library TARGET with the function nvlsim::verilated::BLOCK(), which makes an instance of the module TOP.
# PARAMETERS are NAME=VALUE. STUBS stands in for rtl_stubs/, and SOURCES for the stub of TOP.
function(nvlsim_verilate target)
  cmake_parse_arguments(PARSE_ARGV 1 rtl "COVERAGE" "BLOCK;TOP;STUBS;OPTIMISE" "PARAMETERS;SOURCES")
  set(stubs ${PROJECT_SOURCE_DIR}/rtl_stubs)
  file(GLOB inputs CONFIGURE_DEPENDS RELATIVE ${stubs} ${stubs}/*.sv ${stubs}/*.svh)
  if(rtl_STUBS)
    set(stubs ${rtl_STUBS})
  endif()
  list(TRANSFORM inputs PREPEND ${stubs}/)

  set(options "")
  set(sources "")
  foreach(source IN LISTS rtl_SOURCES)
    if(NOT source MATCHES "^[-+]")
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
      if(NOT EXISTS ${source})
        message(FATAL_ERROR "NVLSIM_RTL_LINK_LAYER names ${source}, which does not exist")
      endif()
      list(APPEND inputs ${source})
    endif()
    list(APPEND sources ${source})
    set(options -Wno-fatal)
  endforeach()
  if(NOT sources)
    set(sources ${rtl_TOP}.sv)
  endif()

  set(out ${PROJECT_BINARY_DIR}/verilated/${target})
  add_library(${target} STATIC EXCLUDE_FROM_ALL ${out}/block.cpp)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/models)
  target_compile_options(${target} PRIVATE -w -O${rtl_OPTIMISE})
  target_link_libraries(${target} PRIVATE verilator_runtime)
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  if(rtl_COVERAGE)
    list(APPEND options --coverage-line)
    target_compile_definitions(${target} PRIVATE VM_COVERAGE=1)
  endif()

  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/verilate.cmake)
  add_custom_command(OUTPUT ${out}/block.cpp DEPENDS ${inputs} ${script} COMMENT "Verilating ${rtl_BLOCK}" VERBATIM
    COMMAND ${CMAKE_COMMAND} -DVERILATOR=${VERILATOR} -DBLOCK=${rtl_BLOCK} -DTOP=${rtl_TOP} -DSTUBS=${stubs}
            -DOUT=${out} "-DPARAMETERS=${rtl_PARAMETERS}" "-DOPTIONS=${options}" "-DSOURCES=${sources}" -P ${script})
endfunction()

add_library(verilator_coverage STATIC EXCLUDE_FROM_ALL ${verilator_root}/include/verilated_cov.cpp)
target_compile_options(verilator_coverage PRIVATE -w -O0)
target_link_libraries(verilator_coverage PUBLIC verilator_runtime)
set_target_properties(verilator_coverage PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
