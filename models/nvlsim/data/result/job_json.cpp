#include "nvlsim/data/result/job_json.h"

#include "nvlsim/data/result/json_pieces.h"

namespace nvlsim {

Json long_job_json(const LongJobRecord& job) {
  Json json{{"steps", job.steps},     {"restarts", job.restarts},
            {"goodput", job.goodput}, {"checkpoints", job.checkpoints},
            {"drains", job.drains},   {"healthy_step_us", time_json(job.healthy_step)}};
  for (std::size_t kind = 0; kind < loss_names().size(); ++kind)
    json["lost_us"][loss_names()[kind]] = time_json(job.lost_to(static_cast<Loss>(kind)));
  for (const char* list : {"losses", "states", "progress"}) json[list] = Json::array();
  for (const auto& [kind, cause, time] : job.losses)
    json["losses"].push_back(
        {{"kind", loss_names()[index(kind)]}, {"cause", cause}, {"time_us", time_json(time)}});
  for (const auto& [cause, fidelity, step_time, time] : job.states)
    json["states"].push_back({{"cause", cause},
                              {"fidelity", fidelity},
                              {"step_us", time_json(step_time)},
                              {"time_us", time_json(time)}});
  for (const auto& [time, steps] : job.progress)
    json["progress"].push_back({{"time_us", time_json(time)}, {"steps", steps}});
  return json;
}

LongJobRecord read_long_job(const Json& json) {
  LongJobRecord job{whole<std::int64_t>(json.at("steps")),
                    whole<std::int64_t>(json.at("restarts")),
                    whole<std::int64_t>(json.at("checkpoints")),
                    whole<std::int64_t>(json.at("drains")),
                    json.at("goodput"),
                    time_from_us(json.at("healthy_step_us"))};
  for (const Json& loss : json.at("losses")) {
    job.losses.push_back(
        {static_cast<Loss>(choose("kind of loss", loss.at("kind").get<std::string>(), loss_names())),
         loss.at("cause"), time_from_us(loss.at("time_us"))});
  }
  for (const Json& state : json.at("states"))
    job.states.push_back({state.at("cause"), state.at("fidelity"), time_from_us(state.at("step_us")),
                          time_from_us(state.at("time_us"))});
  for (const Json& point : json.at("progress"))
    job.progress.push_back({time_from_us(point.at("time_us")), point.at("steps")});
  return job;
}

Json alert_json(const AlertScore& score) {
  Json json{{"rule", score.rule},
            {"caught", score.caught},
            {"missed", score.missed},
            {"harmless", score.harmless},
            {"false_alarms", score.false_alarms},
            {"warning_us", time_json(score.median_warning())},
            {"warnings_us", Json::array()}};
  for (const Time warning : score.warnings) json["warnings_us"].push_back(time_json(warning));
  return json;
}

AlertScore read_alert(const Json& json) {
  const auto count = [&](const char* key) { return whole<std::int64_t>(json.at(key)); };
  AlertScore score{json.at("rule"), count("caught"), count("missed"), count("harmless"),
                   count("false_alarms")};
  for (const Json& warning : json.at("warnings_us")) score.warnings.push_back(time_from_us(warning));
  return score;
}

}  // namespace nvlsim
