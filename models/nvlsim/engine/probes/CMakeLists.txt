nvlsim_layer(probes
  SOURCES error_spread.cpp packet_log.cpp sampler.cpp signal_probe.cpp waveform.cpp
  USES core result flow fabric)
