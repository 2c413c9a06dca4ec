nvlsim_layer(health COLD
  SOURCES ber_estimate.cpp check.cpp check_text.cpp counter_rules.cpp dcgmi_reader.cpp diagnosis.cpp
          diagnosis_text.cpp evidence.cpp exporter_reader.cpp findings.cpp kernel_log_reader.cpp
          kernel_log_rules.cpp link_rules.cpp matrix_rules.cpp monitor.cpp paste.cpp paste_draft.cpp
          payload_rules.cpp port_signs.cpp remote_ends.cpp smi_reader.cpp twin_faults.cpp
  USES core protocol topology trace scenario result telemetry)
