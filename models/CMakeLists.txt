# A folder may include only the folders above it.

# No SystemC:
add_subdirectory(nvlsim/core)

# SystemC:
add_subdirectory(nvlsim/cli)
