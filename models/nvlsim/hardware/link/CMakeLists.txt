nvlsim_layer(link
  SOURCES error_monitor.cpp heat_follower.cpp link_end.cpp link_port.cpp training.cpp training_table.cpp
          transmitter.cpp
  USES core protocol topology kernel phy)
