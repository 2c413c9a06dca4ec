nvlsim_layer(api COLD SOURCES nvlsim.cpp USES core scenario trace result flow fabric)
