nvlsim_layer(probes
  SOURCES error_spread.cpp packet_log.cpp reading_plan.cpp sampler.cpp signal_probe.cpp waveform.cpp
  USES core result flow fabric)
