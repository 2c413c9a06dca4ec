nvlsim_layer(phy
  SOURCES bit_path.cpp channel.cpp descriptor_path.cpp idle_errors.cpp lane_errors.cpp lane_timeline.cpp
          port_rx.cpp propagation.cpp unit_path.cpp wires.cpp
  USES core protocol coding faults kernel)
