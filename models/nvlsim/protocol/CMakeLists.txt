nvlsim_layer(protocol UNITY SOURCES flit_codec.cpp line_format.cpp packet.cpp USES core)
