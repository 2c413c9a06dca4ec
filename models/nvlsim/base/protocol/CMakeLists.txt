nvlsim_layer(protocol SOURCES channel_budget.cpp flit_codec.cpp framing.cpp line_format.cpp packet.cpp USES core)
