nvlsim_layer(telemetry COLD
  SOURCES catalogue.cpp catalogue_text.cpp clearing.cpp dcgm_fields.cpp dcgmi.cpp fabric_info.cpp gpu_model.cpp host.cpp
          kernel_codes.cpp kernel_log.cpp metrics.cpp served_result.cpp smi.cpp smi_program.cpp smi_queries.cpp
          snapshot.cpp wiring.cpp
  USES core protocol topology result)
