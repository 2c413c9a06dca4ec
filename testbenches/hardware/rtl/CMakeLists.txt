# BLOCK:TOP[:PARAMETER=VALUE...]. blocks.h declares them.
set(blocks
  crc_generator:nvl_crc_generator
  crc_checker:nvl_crc_checker
  crc8_checker:nvl_crc_checker:Polynomial=26'h107
  scrambler:nvl_scrambler
  rs_encoder:nvl_rs_encoder
  rs_syndrome:nvl_rs_syndrome
  ecc_encoder:nvl_ecc_encoder
  ecc_decoder:nvl_ecc_decoder
  striper:nvl_striper:Lanes=8
  unstriper:nvl_unstriper:Lanes=8
  deskew:nvl_deskew
  replay_buffer:nvl_replay_buffer:DepthFlits=128
  credit_gate:nvl_credit_gate
  credit_reporter:nvl_credit_reporter
  transmitter:nvl_transmitter
  receiver:nvl_receiver
  training:nvl_training
  counter_bank:nvl_counter_bank
  rr_arbiter:nvl_rr_arbiter
  islip_arbiter:nvl_islip_arbiter
  rr_matcher:nvl_islip_arbiter:Ports=4:Iterations=3:Slip=1'b0
  port:nvl_port
  link_layer:nvl_link_layer)

nvlsim_tests(rtl
  SOURCES arbiter_test.cpp coding_test.cpp counter_bank_test.cpp credits_test.cpp fabric_test.cpp fec_test.cpp
          lanes_test.cpp lockstep.cpp lockstep_test.cpp port_test.cpp receiver_test.cpp recording.cpp replay_buffer_test.cpp
          stimulus.cpp training_test.cpp transmitter_test.cpp
  USES rtl nvswitch result
  PRIVATE test_simulation)

nvlsim_tests(dpi SOURCES dpi_test.cpp USES dpi coding)

# The same tests with other blocks, which the linker takes first. Only the scripts build these.
function(rtl_tests_with name)
  add_executable(${name} EXCLUDE_FROM_ALL $<TARGET_OBJECTS:rtl_tests>)
  foreach(block IN LISTS ARGN)
    target_link_libraries(${name} PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,${block}>)
  endforeach()
  target_link_libraries(${name} PRIVATE $<TARGET_PROPERTY:rtl_tests,LINK_LIBRARIES>)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

set(covered_blocks "")
foreach(parameters IN LISTS blocks)
  string(REPLACE ":" ";" parameters ${parameters})
  list(POP_FRONT parameters block top)
  set(common BLOCK ${block} TOP ${top} PARAMETERS ${parameters} OPTIMISE 0)
  if(NOT block STREQUAL link_layer)
    nvlsim_verilate(verilated_${block} ${common})
    nvlsim_verilate(covered_${block} ${common} COVERAGE)
    target_link_libraries(rtl_tests PRIVATE verilated_${block})
    list(APPEND covered_blocks covered_${block})
  endif()
  nvlsim_verilate(mutated_${block} ${common} STUBS ${PROJECT_BINARY_DIR}/mutated_stubs)
  rtl_tests_with(mutant_${block} mutated_${block})
endforeach()

rtl_tests_with(covered_rtl_tests ${covered_blocks})
target_link_libraries(covered_rtl_tests PRIVATE verilator_coverage)
