nvlsim_layer(faults UNITY SOURCES fault.cpp fault_file.cpp USES core protocol topology)
