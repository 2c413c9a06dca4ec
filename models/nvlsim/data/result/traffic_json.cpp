#include "nvlsim/data/result/traffic_json.h"

namespace nvlsim {
namespace {

Json latency_json(const std::optional<Latency>& latency) {
  if (!latency) return {{"mean", nullptr}, {"p50", nullptr}, {"p99", nullptr}, {"p999", nullptr}};
  return {{"mean", latency->mean_ns},
          {"p50", latency->p50_ns},
          {"p99", latency->p99_ns},
          {"p999", or_null(latency->p999_ns)}};
}

std::optional<Latency> read_latency(const Json& json) {
  if (json.at("mean").is_null()) return std::nullopt;
  return Latency{json.at("mean"), json.at("p50"), json.at("p99"),
                 unless_null<double>(json.value("p999", Json()))};
}

Json bounds_json(const std::optional<Bounds>& bounds) {
  return bounds ? Json::array({bounds->low, bounds->high}) : Json();
}

std::optional<Bounds> read_bounds(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(Bounds{json.at(0), json.at(1)});
}

}  // namespace

Json traffic_json(const TrafficRecord& traffic) {
  Json json{{"packets_delivered", traffic.packets_delivered},
            {"accepted_load", traffic.accepted_load},
            {"latency_ns", latency_json(traffic.latency)}};
  if (const std::optional<SteadyState>& state = traffic.steady_state) {
    json["steady_state"] = {{"duration_us", time_json(state->duration)},
                            {"warm_up_us", time_json(state->warm_up)},
                            {"settled", state->is_settled},
                            {"saturated", state->is_saturated},
                            {"accepted_load_interval", bounds_json(state->accepted_load)},
                            {"mean_latency_interval_ns", bounds_json(state->mean_latency_ns)}};
  }
  return json;
}

TrafficRecord read_traffic(const Json& json) {
  TrafficRecord traffic{whole<Count>(json.at("packets_delivered")), json.at("accepted_load"),
                        read_latency(json.at("latency_ns"))};
  if (const auto state = json.find("steady_state"); state != json.end()) {
    traffic.steady_state = {time_from_us(state->at("duration_us")),
                            time_from_us(state->at("warm_up_us")),
                            state->at("settled"),
                            state->at("saturated"),
                            read_bounds(state->at("accepted_load_interval")),
                            read_bounds(state->at("mean_latency_interval_ns"))};
  }
  return traffic;
}

Json flow_json(const FlowRecord& flow) {
  return {{"source", flow.source},
          {"target", flow.target},
          {"load", flow.load},
          {"packets", flow.packets},
          {"offered_GBps", flow.offered_gbytes_per_s},
          {"GBps", flow.gbytes_per_s},
          {"saturated", flow.is_saturated},
          {"GBps_interval", bounds_json(flow.gbytes_per_s_bounds)},
          {"latency_ns", latency_json(flow.latency)},
          {"mean_latency_interval_ns", bounds_json(flow.mean_latency_ns)},
          {"latency_quantiles_ns", flow.quantiles_ns}};
}

FlowRecord read_flow(const Json& json) {
  FlowRecord flow{whole<int>(json.at("source")),
                  whole<int>(json.at("target")),
                  json.at("load"),
                  whole<Count>(json.at("packets")),
                  json.at("offered_GBps"),
                  json.at("GBps"),
                  json.at("saturated"),
                  read_bounds(json.at("GBps_interval")),
                  read_latency(json.at("latency_ns")),
                  read_bounds(json.at("mean_latency_interval_ns")),
                  json.at("latency_quantiles_ns")};
  flow.quantiles_ns.resize(std::min(flow.quantiles_ns.size(), kFlowQuantiles.size()));
  return flow;
}

Json job_json(const JobRecord& job) {
  return {{"name", job.name},
          {"gpus", job.gpus},
          {"time_us", time_json(job.time)},
          {"alone_time_us", time_json(job.time_alone)},
          {"slowdown", job.time && job.time_alone ? Json(in_units(*job.time, *job.time_alone)) : Json()}};
}

JobRecord read_job(const Json& json) {
  return {json.at("name"), json.at("gpus"), optional_time_from_us(json.at("time_us")),
          optional_time_from_us(json.at("alone_time_us"))};
}

Json lift_json(const Lift& lift) {
  return {{"lifted", lift.lifted}, {"speedup", lift.speedup}, {"change", lift.change}};
}

Lift read_lift(const Json& json) { return {json.at("lifted"), json.at("change"), json.at("speedup")}; }

}  // namespace nvlsim
