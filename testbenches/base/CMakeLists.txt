# The presets are the topologies that matter most, so these tests borrow them from the scenario layer.
nvlsim_tests(base
  SOURCES coding/crc_test.cpp coding/fec_test.cpp core/command_files_test.cpp core/input_test.cpp
          core/pasted_text_test.cpp topology/graph_test.cpp
  USES core topology coding scenario)

add_test(NAME Wings.TheBuildRefusesAnIncludeAgainstTheirOrder
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/wings_test.sh ${CMAKE_COMMAND})
