#pragma once

#include <nlohmann/json_fwd.hpp>

#include "nvlsim/data/result/result.h"

namespace nvlsim {

nlohmann::ordered_json long_job_json(const LongJobRecord& job);
LongJobRecord read_long_job(const nlohmann::ordered_json& json);

nlohmann::ordered_json alert_json(const AlertScore& score);
AlertScore read_alert(const nlohmann::ordered_json& json);

}  // namespace nvlsim
