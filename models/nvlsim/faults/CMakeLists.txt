nvlsim_layer(faults SOURCES fault.cpp fault_file.cpp USES core protocol topology)
