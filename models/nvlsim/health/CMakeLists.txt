nvlsim_layer(health COLD
  SOURCES ber_estimate.cpp check.cpp dcgmi_reader.cpp diagnosis.cpp diagnosis_text.cpp evidence.cpp
          exporter_reader.cpp invariants.cpp kernel_log_reader.cpp paste.cpp policies.cpp port_signs.cpp
          remote_ends.cpp smi_reader.cpp
  USES core protocol topology trace scenario result telemetry)
