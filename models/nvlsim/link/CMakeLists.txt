nvlsim_layer(link
  SOURCES device.cpp timebase.cpp error_monitor.cpp heat_follower.cpp link_end.cpp link_port.cpp transmitter.cpp training.cpp training_table.cpp
  USES core protocol topology phy)
