// The parts of a result's JSON that tell of packets, flows and jobs.
#pragma once

#include "nvlsim/data/result/json_pieces.h"
#include "nvlsim/data/result/result.h"

namespace nvlsim {

nlohmann::ordered_json traffic_json(const TrafficRecord& traffic);
nlohmann::ordered_json flow_json(const FlowRecord& flow);
nlohmann::ordered_json job_json(const JobRecord& job);
nlohmann::ordered_json lift_json(const Lift& lift);

TrafficRecord read_traffic(const nlohmann::ordered_json& json);
FlowRecord read_flow(const nlohmann::ordered_json& json);
JobRecord read_job(const nlohmann::ordered_json& json);
Lift read_lift(const nlohmann::ordered_json& json);

}  // namespace nvlsim
