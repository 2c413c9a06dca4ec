# A folder may include only the folders above it.

# No SystemC. These can be linked into a shared library.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_subdirectory(nvlsim/core)
add_subdirectory(nvlsim/protocol)
add_subdirectory(nvlsim/topology)
add_subdirectory(nvlsim/trace)
add_subdirectory(nvlsim/faults)
add_subdirectory(nvlsim/scenario)
add_subdirectory(nvlsim/result)
add_subdirectory(nvlsim/telemetry)
add_subdirectory(nvlsim/health)
add_subdirectory(nvlsim/nvml)

# SystemC:
unset(CMAKE_POSITION_INDEPENDENT_CODE)
add_subdirectory(nvlsim/phy)
add_subdirectory(nvlsim/link)
add_subdirectory(nvlsim/pcie)
add_subdirectory(nvlsim/nvswitch)
add_subdirectory(nvlsim/gpu)
add_subdirectory(nvlsim/traffic)
add_subdirectory(nvlsim/flow)
add_subdirectory(nvlsim/fabric)
add_subdirectory(nvlsim/api)
add_subdirectory(nvlsim/study)
add_subdirectory(nvlsim/reliability)
add_subdirectory(nvlsim/cli)
