nvlsim_layer(nvswitch
  SOURCES arbiter.cpp crossbar.cpp nvswitch.cpp response_guard.cpp sharp_unit.cpp
  USES core protocol topology link)
