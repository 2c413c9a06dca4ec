nvlsim_layer(flow
  SOURCES fair_share.cpp flow_device.cpp flow_range.cpp flow_transport.cpp flows.cpp fluid_transport.cpp goodput.cpp
          ledger.cpp limits.cpp link_heat.cpp links.cpp network.cpp paths.cpp pipeline.cpp spray_walk.cpp timing.cpp
  USES core protocol topology faults scenario result coding phy link pcie traffic)
