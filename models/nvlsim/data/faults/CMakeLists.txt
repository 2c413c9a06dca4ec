nvlsim_layer(faults SOURCES causes.cpp fault.cpp fault_file.cpp heat.cpp schedule.cpp USES core protocol topology)
