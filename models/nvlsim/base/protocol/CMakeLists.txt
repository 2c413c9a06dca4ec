nvlsim_layer(protocol SOURCES flit_codec.cpp line_format.cpp packet.cpp USES core)
