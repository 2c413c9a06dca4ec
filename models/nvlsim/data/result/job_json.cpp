#include "nvlsim/data/result/job_json.h"

#include "nvlsim/data/result/json_pieces.h"

namespace nvlsim {

using nlohmann::ordered_json;

ordered_json long_job_json(const LongJobRecord& job) {
  const auto us = [](Time time) { return in_units(time, kMicrosecond); };
  ordered_json json{{"steps", job.steps},     {"restarts", job.restarts},
                    {"goodput", job.goodput}, {"checkpoints", job.checkpoints},
                    {"drains", job.drains},   {"healthy_step_us", us(job.healthy_step)}};
  for (std::size_t kind = 0; kind < loss_names().size(); ++kind)
    json["lost_us"][loss_names()[kind]] = us(job.lost_to(static_cast<Loss>(kind)));
  for (const char* list : {"losses", "states", "progress"}) json[list] = ordered_json::array();
  for (const auto& [kind, cause, time] : job.losses)
    json["losses"].push_back({{"kind", loss_names()[index(kind)]}, {"cause", cause}, {"time_us", us(time)}});
  for (const auto& [cause, fidelity, step_time, time] : job.states)
    json["states"].push_back(
        {{"cause", cause}, {"fidelity", fidelity}, {"step_us", us(step_time)}, {"time_us", us(time)}});
  for (const auto& [time, steps] : job.progress)
    json["progress"].push_back({{"time_us", us(time)}, {"steps", steps}});
  return json;
}

LongJobRecord read_long_job(const ordered_json& json) {
  LongJobRecord job{whole<std::int64_t>(json.at("steps")),
                    whole<std::int64_t>(json.at("restarts")),
                    whole<std::int64_t>(json.at("checkpoints")),
                    whole<std::int64_t>(json.at("drains")),
                    json.at("goodput"),
                    time_from_us(json.at("healthy_step_us"))};
  for (const ordered_json& loss : json.at("losses")) {
    job.losses.push_back(
        {static_cast<Loss>(choose("kind of loss", loss.at("kind").get<std::string>(), loss_names())),
         loss.at("cause"), time_from_us(loss.at("time_us"))});
  }
  for (const ordered_json& state : json.at("states"))
    job.states.push_back({state.at("cause"), state.at("fidelity"), time_from_us(state.at("step_us")),
                          time_from_us(state.at("time_us"))});
  for (const ordered_json& point : json.at("progress"))
    job.progress.push_back({time_from_us(point.at("time_us")), point.at("steps")});
  return job;
}

ordered_json alert_json(const AlertScore& score) {
  const std::optional<Time> median = score.median_warning();
  ordered_json json{{"rule", score.rule},
                    {"caught", score.caught},
                    {"missed", score.missed},
                    {"harmless", score.harmless},
                    {"false_alarms", score.false_alarms},
                    {"warning_us", median ? ordered_json(in_units(*median, kMicrosecond)) : ordered_json()},
                    {"warnings_us", ordered_json::array()}};
  for (const Time warning : score.warnings) json["warnings_us"].push_back(in_units(warning, kMicrosecond));
  return json;
}

AlertScore read_alert(const ordered_json& json) {
  const auto count = [&](const char* key) { return whole<std::int64_t>(json.at(key)); };
  AlertScore score{json.at("rule"), count("caught"), count("missed"), count("harmless"),
                   count("false_alarms")};
  for (const ordered_json& warning : json.at("warnings_us")) score.warnings.push_back(time_from_us(warning));
  return score;
}

}  // namespace nvlsim
