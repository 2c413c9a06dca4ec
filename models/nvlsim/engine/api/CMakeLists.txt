nvlsim_layer(api COLD
  SOURCES fabric_component.cpp lone_components.cpp nvlsim.cpp platform.cpp port_handle.cpp setup.cpp
          terminal_device.cpp
  USES core scenario trace result memory flow fabric probes simulation)
