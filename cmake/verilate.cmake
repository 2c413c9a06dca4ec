# Run with cmake -P by nvlsim_verilate(). Verilates TOP into OUT, and writes OUT/block.cpp: all the generated
# code as one unit, and a function nvlsim::verilated::BLOCK() that hands it out by the names of its pins.
file(GLOB packages RELATIVE ${STUBS} ${STUBS}/*_pkg.sv)
set(overrides "")
set(instance_parameters "")
foreach(parameter IN LISTS PARAMETERS)
  list(APPEND overrides -G${parameter})
  string(REGEX REPLACE "(.*)=(.*)" ".\\1(\\2)" parameter ${parameter})
  list(APPEND instance_parameters ${parameter})
endforeach()
set(module ${TOP})
if(PARAMETERS)
  list(JOIN instance_parameters ", " instance_parameters)
  string(APPEND module " #(${instance_parameters})")
endif()

file(REMOVE_RECURSE ${OUT}/generated)
file(MAKE_DIRECTORY ${OUT})
# Relative names keep the checkout's path out of the generated code, which ccache can then share.
execute_process(
  COMMAND ${VERILATOR} --cc --assert --Mdir ${OUT}/generated --prefix V${BLOCK} --top-module ${TOP}
          --x-initial unique --output-split 0 -y . ${overrides} ${OPTIONS} ${packages} ${SOURCES}
  WORKING_DIRECTORY ${STUBS} COMMAND_ERROR_IS_FATAL ANY)

set(code "")
file(GLOB units RELATIVE ${OUT} ${OUT}/generated/*.cpp)
foreach(unit IN LISTS units)
  string(APPEND code "#include \"${unit}\"\n")
endforeach()
string(APPEND code "#include \"nvlsim/hardware/rtl/verilated_block.h\"

namespace nvlsim::verilated {
BlockPtr ${BLOCK}() {
  return std::make_unique<VerilatedBlock<V${BLOCK}>>(\"${module}\", [](V${BLOCK}& m) {
    return std::vector<Pin>{
")
# A port is declared as in VL_IN8(&valid_i,0,0);
file(STRINGS ${OUT}/generated/V${BLOCK}.h ports REGEX "VL_(IN|OUT)")
foreach(port IN LISTS ports)
  if(port MATCHES "VL_(IN|OUT)[0-9W]*\\(&([A-Za-z0-9_]+),([0-9]+),([0-9]+)")
    string(COMPARE EQUAL ${CMAKE_MATCH_1} IN is_input)
    math(EXPR bits "${CMAKE_MATCH_3} - ${CMAKE_MATCH_4} + 1")
    set(name ${CMAKE_MATCH_2})
    string(APPEND code "      {\"${name}\", ${bits}, ${is_input}, &m.${name}, sizeof m.${name}},\n")
  endif()
endforeach()
file(WRITE ${OUT}/block.cpp "${code}    };\n  });\n}\n}\n")
