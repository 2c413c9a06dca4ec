nvlsim_layer(phy
  SOURCES bit_path.cpp channel.cpp crc.cpp descriptor_path.cpp error_process.cpp fec.cpp idle_errors.cpp
          lane_timeline.cpp lanes.cpp reed_solomon.cpp sc_main.cpp striping.cpp wires.cpp
  USES core protocol faults
  PUBLIC PkgConfig::SystemC
  PRIVATE ${FEC_LIBRARY})
target_link_options(nvlsim_phy INTERFACE LINKER:--undefined=sc_main)
