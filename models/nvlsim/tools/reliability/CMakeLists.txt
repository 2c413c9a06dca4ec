nvlsim_layer(reliability SOURCES crc_misses.cpp forced_errors.cpp rare_events.cpp USES core protocol coding faults study)
