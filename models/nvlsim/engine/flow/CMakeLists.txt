nvlsim_layer(flow
  SOURCES fair_share.cpp flow.cpp flow_device.cpp flow_range.cpp flow_transport.cpp flows.cpp fluid_transport.cpp goodput.cpp
          ledger.cpp limits.cpp link_heat.cpp links.cpp network.cpp paths.cpp pipeline.cpp spray_walk.cpp timing.cpp
          flawless_fabric.cpp resource_classes.cpp size_inference.cpp
  USES core protocol topology trace faults scenario result coding phy link pcie traffic)
