include(${PROJECT_SOURCE_DIR}/cmake/rtl.cmake)

nvlsim_verilate(verilated_link_layer BLOCK link_layer TOP nvl_link_layer SOURCES ${NVLSIM_RTL_LINK_LAYER} OPTIMISE 1)

nvlsim_layer(rtl COLD
  SOURCES block.cpp core_pins.cpp rtl_limits.cpp rtl_port.cpp rx_pins.cpp settings.cpp tx_pins.cpp
  USES core protocol topology faults scenario kernel phy link
  PUBLIC verilated_link_layer)
