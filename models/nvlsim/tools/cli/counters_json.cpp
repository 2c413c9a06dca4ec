#include "nvlsim/tools/cli/counters_json.h"
#include "nvlsim/tools/cli/json_output.h"

namespace nvlsim {
namespace {

template <class Held>
Json or_null(const std::optional<Held>& value) {
  return value ? Json(*value) : Json();
}
Json name_or_null(const std::optional<PortName>& port) { return port ? Json(port->text()) : Json(); }
Json microseconds_or_null(const std::optional<Time>& time) {
  return time ? Json(in_units(*time, kMicrosecond)) : Json();
}

}  // namespace

std::string to_json(const HealthReport& report) {
  Json json{{"verdict", health_names()[index(report.verdict)]},
            {"policy", health_policy_names()[index(report.policy)]},
            {"shown", report.shown},
            {"hosts", report.hosts},
            {"findings", Json::array()},
            {"unread", {{"count", report.unread.count}, {"lines", Json::array()}}}};
  for (const auto& [file, number, text] : report.unread.first)
    json["unread"]["lines"].push_back({{"file", file}, {"line", number}, {"text", text}});
  for (const HealthFinding& finding : report.findings) {
    std::vector<std::string> places(finding.places.size());
    std::ranges::transform(finding.places, places.begin(), &PortName::text);
    json["findings"].push_back({{"verdict", health_names()[index(finding.health)]},
                                {"rule", finding.rule},
                                {"host", finding.host.empty() ? Json() : Json(finding.host)},
                                {"places", places},
                                {"text", finding.text},
                                {"first_seen_us", microseconds_or_null(finding.first_seen)}});
  }
  if (!report.truth) return json_text(json);
  json["truth"] = Json::array();
  for (const TruthCheck& reckoning : *report.truth) {
    json["truth"].push_back({{"outcome", detection_names()[index(reckoning.detection)]},
                             {"subject", reckoning.subject},
                             {"at_us", microseconds_or_null(reckoning.at)},
                             {"delay_us", microseconds_or_null(reckoning.delay)}});
  }
  return json_text(json);
}

std::string to_json(const Diagnosis& diagnosis) {
  Json suspects = Json::array();
  for (const SuspectLink& suspect : diagnosis.suspects) {
    const std::optional<BerEstimate>& ber = suspect.ber;
    suspects.push_back(
        {{"place", suspect.place()},
         {"condition", condition_names()[index(suspect.condition)]},
         {"port", name_or_null(suspect.port)},
         {"direction", way_names()[index(suspect.way)]},
         {"peer", name_or_null(suspect.peer)},
         {"lane", or_null(suspect.lane)},
         {"ber",
          ber ? Json{{"estimate", ber->likeliest}, {"low", ber->low}, {"high", or_null(ber->high)}} : Json()},
         {"reasons", suspect.reasons}});
  }
  return json_text({{"verdict", health_names()[index(diagnosis.verdict)]},
                    {"suspects", suspects},
                    {"notes", diagnosis.notes},
                    {"fault_file", diagnosis.fault_file}});
}

std::string catalogue_as_json(Generations generations) {
  Json rows = Json::array();
  for (const Counter& row : catalogue()) {
    Json& added = rows.emplace_back();
    for (const auto& [heading, fact] : facts_about(row, generations)) added[std::string(heading)] = fact;
  }
  return json_text(rows);
}

}  // namespace nvlsim
