nvlsim_layer(gpu
  SOURCES endpoint.cpp outbox.cpp requester.cpp responder.cpp
  USES core protocol topology link)
