nvlsim_layer(telemetry COLD
  SOURCES catalogue.cpp catalogue_text.cpp clearing.cpp dcgm_fields.cpp dcgmi.cpp gpu_model.cpp host.cpp
          kernel_codes.cpp kernel_log.cpp metrics.cpp smi.cpp snapshot.cpp wiring.cpp
  USES core protocol topology result)
