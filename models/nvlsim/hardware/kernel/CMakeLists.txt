nvlsim_layer(kernel
  SOURCES crew.cpp device.cpp sc_main.cpp timebase.cpp wayfinder.cpp wire.cpp
  USES core protocol topology
  PUBLIC PkgConfig::SystemC)
target_link_options(nvlsim_kernel INTERFACE LINKER:--undefined=sc_main)
