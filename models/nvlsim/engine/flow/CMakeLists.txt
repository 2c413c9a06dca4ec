nvlsim_layer(flow
  SOURCES fair_share.cpp flow_device.cpp flow_transport.cpp flows.cpp goodput.cpp ledger.cpp level_choice.cpp limits.cpp
          link_heat.cpp links.cpp paths.cpp pipeline.cpp spray_walk.cpp timing.cpp
  USES core protocol topology faults scenario result coding phy link pcie traffic)
