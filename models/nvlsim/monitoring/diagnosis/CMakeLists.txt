nvlsim_layer(diagnosis COLD
  SOURCES ber_estimate.cpp common_causes.cpp diagnosis.cpp diagnosis_text.cpp fleet_diagnosis.cpp histogram_fit.cpp
          noise.cpp port_signs.cpp suspects.cpp twin.cpp twin_faults.cpp
  USES core coding protocol topology trace faults scenario result flow simulation telemetry health)
