// The parts of a result's JSON that tell of packets, flows and jobs.
#pragma once

#include "nvlsim/data/result/json_pieces.h"
#include "nvlsim/data/result/result.h"

namespace nvlsim {

Json traffic_json(const TrafficRecord& traffic);
Json flow_json(const FlowRecord& flow);
Json job_json(const JobRecord& job);
Json lift_json(const Lift& lift);

TrafficRecord read_traffic(const Json& json);
FlowRecord read_flow(const Json& json);
JobRecord read_job(const Json& json);
Lift read_lift(const Json& json);

}  // namespace nvlsim
