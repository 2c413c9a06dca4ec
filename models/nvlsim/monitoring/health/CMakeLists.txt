nvlsim_layer(health COLD
  SOURCES alert_rules.cpp check.cpp check_text.cpp counter_rules.cpp evidence.cpp findings.cpp fleet.cpp
          kernel_log_rules.cpp link_rules.cpp matrix_rules.cpp monitor.cpp paste.cpp payload_rules.cpp
          remote_ends.cpp report_rules.cpp scorecard.cpp
          readers/dcgm_values.cpp readers/dcgmi_dmon.cpp readers/dcgmi_status.cpp readers/dcgmi_tables.cpp
          readers/draft.cpp readers/driver_log.cpp readers/exporter.cpp readers/fabric_manager.cpp
          readers/fabric_state.cpp readers/smi_links.cpp readers/smi_query.cpp readers/smi_tables.cpp
          readers/smi_topo.cpp readers/wording.cpp
  USES core protocol topology trace scenario result telemetry)
