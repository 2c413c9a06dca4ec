nvlsim_layer(gpu
  SOURCES delivery_log.cpp endpoint.cpp outbox.cpp packetizer.cpp requester.cpp responder.cpp sprays.cpp
  USES core protocol topology kernel)
