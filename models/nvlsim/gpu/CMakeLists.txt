nvlsim_layer(gpu UNITY
  SOURCES endpoint.cpp outbox.cpp requester.cpp responder.cpp
  USES core protocol topology link)
