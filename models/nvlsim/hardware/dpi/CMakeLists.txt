# libnvlsim_dpi.so, behind nvlsim_dpi_pkg.sv. It has the link layer's rules without SystemC, so it compiles the
# transmitter for itself.
include(GNUInstallDirs)

add_library(nvlsim_dpi SHARED coding_exports.cpp link_partner.cpp link_rules.cpp partner_exports.cpp
  ../link/transmitter.cpp)
target_link_libraries(nvlsim_dpi PRIVATE nvlsim_coding nvlsim_scenario fmt::fmt)
target_compile_options(nvlsim_dpi PRIVATE -Wconversion -Wno-sign-conversion $<$<CONFIG:Release>:-O1>)
nvlsim_set_warnings(nvlsim_dpi)
set_target_properties(nvlsim_dpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib UNITY_BUILD ON)
target_link_options(nvlsim_dpi PRIVATE
  LINKER:--no-undefined,--as-needed,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

install(TARGETS nvlsim_dpi LIBRARY DESTINATION lib)
install(FILES nvlsim_dpi_pkg.sv DESTINATION ${CMAKE_INSTALL_DATADIR}/nvlsim/dpi)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/rtl_stubs DESTINATION ${CMAKE_INSTALL_DATADIR}/nvlsim)
