# The presets are the topologies that matter most, so these tests borrow them from the scenario layer.
nvlsim_tests(topology SOURCES graph_test.cpp USES topology scenario)
