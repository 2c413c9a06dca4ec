# A folder may include only the folders that come before it, in its own wing or an earlier one.

# No SystemC. These are also linked into the stand-in for NVML.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
nvlsim_wing(base core protocol topology coding)
nvlsim_wing(data trace faults scenario result)

unset(CMAKE_POSITION_INDEPENDENT_CODE)
nvlsim_wing(hardware kernel phy link pcie nvswitch gpu memory rtl dpi traffic)
nvlsim_wing(engine flow fabric sampled job probes simulation api)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
nvlsim_wing(monitoring telemetry nvml)

unset(CMAKE_POSITION_INDEPENDENT_CODE)
nvlsim_wing(monitoring health stand_ins diagnosis)
nvlsim_wing(tools study validation reliability report cli)
