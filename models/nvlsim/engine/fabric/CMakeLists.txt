nvlsim_layer(fabric
  SOURCES cost.cpp device_faults.cpp event_log.cpp fabric.cpp fabric_manager.cpp job_scope.cpp part_factory.cpp
          policy_log.cpp port_faults.cpp restarts.cpp
  USES core faults scenario result kernel phy link pcie nvswitch gpu traffic rtl)
