nvlsim_layer(memory
  SOURCES home.cpp memory_agent.cpp tlm_sockets.cpp
  USES core protocol kernel gpu)
