// For scripts. docs/monitoring.md describes the keys.
#pragma once

#include "nvlsim/monitoring/diagnosis/diagnosis.h"
#include "nvlsim/monitoring/health/check.h"
#include "nvlsim/monitoring/telemetry/catalogue_text.h"

namespace nvlsim {

std::string to_json(const HealthReport& report);
std::string to_json(const Diagnosis& diagnosis);
std::string catalogue_as_json(Generations generations);

}  // namespace nvlsim
