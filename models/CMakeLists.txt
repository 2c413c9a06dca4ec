# A folder may include only the folders above it.

# No SystemC:
add_subdirectory(nvlsim/core)
add_subdirectory(nvlsim/topology)
add_subdirectory(nvlsim/trace)
add_subdirectory(nvlsim/scenario)

# SystemC:
add_subdirectory(nvlsim/cli)
