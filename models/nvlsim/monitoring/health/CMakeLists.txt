nvlsim_layer(health COLD
  SOURCES ber_estimate.cpp check.cpp check_text.cpp counter_rules.cpp diagnosis.cpp diagnosis_text.cpp
          evidence.cpp findings.cpp kernel_log_rules.cpp link_rules.cpp matrix_rules.cpp monitor.cpp paste.cpp
          payload_rules.cpp port_signs.cpp remote_ends.cpp report_rules.cpp twin_faults.cpp
          readers/dcgm_values.cpp readers/dcgmi_dmon.cpp readers/dcgmi_status.cpp readers/dcgmi_tables.cpp
          readers/draft.cpp readers/driver_log.cpp readers/exporter.cpp readers/fabric_manager.cpp
          readers/fabric_state.cpp readers/smi_links.cpp readers/smi_query.cpp readers/smi_tables.cpp
          readers/smi_topo.cpp readers/wording.cpp
  USES core coding protocol topology trace scenario result telemetry)
