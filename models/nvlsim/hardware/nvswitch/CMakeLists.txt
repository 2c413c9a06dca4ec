nvlsim_layer(nvswitch
  SOURCES arbiter.cpp crossbar.cpp nvswitch.cpp sharp_unit.cpp
  USES core protocol topology kernel link)
