nvlsim_layer(gpu
  SOURCES endpoint.cpp home.cpp memory_agent.cpp outbox.cpp requester.cpp responder.cpp tlm_sockets.cpp
  USES core protocol topology link)
