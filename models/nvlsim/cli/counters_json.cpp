#include "nvlsim/cli/counters_json.h"

#include <nlohmann/json.hpp>

namespace nvlsim {
namespace {

using KeyedJson = nlohmann::ordered_json;

std::string dumped(const KeyedJson& json) {
  return json.dump(2, ' ', false, KeyedJson::error_handler_t::replace) + "\n";
}

template <class Held>
KeyedJson or_null(const std::optional<Held>& value) {
  return value ? KeyedJson(*value) : KeyedJson();
}
KeyedJson name_or_null(const std::optional<PortName>& port) {
  return port ? KeyedJson(port->text()) : KeyedJson();
}
KeyedJson microseconds_or_null(const std::optional<Time>& time) {
  return time ? KeyedJson(in_units(*time, kMicrosecond)) : KeyedJson();
}

}  // namespace

std::string to_json(const HealthReport& report) {
  KeyedJson json{{"verdict", health_names()[index(report.verdict)]},
                 {"policy", health_policy_names()[index(report.policy)]},
                 {"shown", report.shown},
                 {"findings", KeyedJson::array()}};
  for (const HealthFinding& finding : report.findings) {
    std::vector<std::string> places(finding.places.size());
    std::ranges::transform(finding.places, places.begin(), &PortName::text);
    json["findings"].push_back({{"verdict", health_names()[index(finding.health)]},
                                {"rule", finding.rule},
                                {"places", places},
                                {"text", finding.text},
                                {"first_seen_us", microseconds_or_null(finding.first_seen)}});
  }
  if (!report.truth) return dumped(json);
  json["truth"] = KeyedJson::array();
  for (const Reckoning& reckoning : *report.truth) {
    json["truth"].push_back({{"outcome", detection_names()[index(reckoning.detection)]},
                             {"subject", reckoning.subject},
                             {"at_us", microseconds_or_null(reckoning.at)},
                             {"delay_us", microseconds_or_null(reckoning.delay)}});
  }
  return dumped(json);
}

std::string to_json(const Diagnosis& diagnosis) {
  KeyedJson suspects = KeyedJson::array();
  for (const SuspectLink& suspect : diagnosis.suspects) {
    const std::optional<BerEstimate>& ber = suspect.ber;
    suspects.push_back(
        {{"place", suspect.place()},
         {"condition", ailment_names()[index(suspect.ailment)]},
         {"port", name_or_null(suspect.port)},
         {"direction", way_names()[index(suspect.way)]},
         {"peer", name_or_null(suspect.peer)},
         {"lane", or_null(suspect.lane)},
         {"ber",
          ber ? KeyedJson{{"estimate", ber->likeliest}, {"low", ber->low}, {"high", or_null(ber->high)}}
              : KeyedJson()},
         {"reasons", suspect.reasons}});
  }
  return dumped({{"verdict", health_names()[index(diagnosis.verdict)]},
                 {"suspects", suspects},
                 {"notes", diagnosis.notes},
                 {"fault_file", diagnosis.fault_file}});
}

std::string catalogue_as_json(Generations generations) {
  KeyedJson rows = KeyedJson::array();
  for (const Counter& row : catalogue()) {
    KeyedJson& added = rows.emplace_back();
    for (const auto& [heading, fact] : facts_about(row, generations)) added[std::string(heading)] = fact;
  }
  return dumped(rows);
}

}  // namespace nvlsim
