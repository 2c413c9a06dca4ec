nvlsim_layer(coding
  SOURCES crc.cpp error_odds.cpp fec.cpp reed_solomon.cpp striping.cpp
  USES core protocol
  PRIVATE ${FEC_LIBRARY})
