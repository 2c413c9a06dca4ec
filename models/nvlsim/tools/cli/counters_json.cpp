#include "nvlsim/tools/cli/counters_json.h"
#include <cmath>

#include "nvlsim/data/result/job_json.h"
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

Json estimate_or_null(const std::optional<Estimate>& figure) {
  return figure ? Json{{"estimate", figure->likeliest}, {"low", figure->low}, {"high", or_null(figure->high)}}
                : Json();
}

Json suspect_json(const SuspectLink& suspect) {
  Json links = Json::array();
  for (const SuspectLink& member : suspect.members) links.push_back(suspect_json(member));
  return {{"place", suspect.place()},
          {"condition", condition_names()[index(suspect.condition)]},
          {"host", suspect.host.empty() ? Json() : Json(suspect.host)},
          {"port", name_or_null(suspect.port)},
          {"direction", way_names()[index(suspect.way)]},
          {"peer", name_or_null(suspect.peer)},
          {"lane", or_null(suspect.lane)},
          {"ber", estimate_or_null(suspect.ber)},
          {"ber_if_independent", estimate_or_null(suspect.ber_if_independent)},
          {"burst", estimate_or_null(suspect.burst)},
          {"uncorrectable_per_s", estimate_or_null(suspect.uncorrectable_per_s)},
          {"duty", suspect.burst ? Json(suspect.duty) : Json()},
          {"reasons", suspect.reasons},
          {"links", links}};
}

/// A count is a whole number, where one can hold it.
Json twin_value_json(const TwinCheck::Value& value) {
  const double* count = std::get_if<double>(&value);
  if (count == nullptr) return std::get<std::string>(value);
  return *count < 0x1p64 ? Json(static_cast<Count>(std::nearbyint(*count))) : Json(*count);
}

Json twin_json(const TwinCheck& twin) {
  Json json{{"system", twin.system},
            {"unexplained", std::ranges::count(twin.readings, false, &TwinCheck::Reading::is_explained)},
            {"readings", Json::array()}};
  for (const auto& [place, counter, seen, own, is_explained] : twin.readings) {
    json["readings"].push_back({{"place", place},
                                {"counter", counter},
                                {"seen", twin_value_json(seen)},
                                {"twin", twin_value_json(own)},
                                {"explained", is_explained}});
  }
  if (twin.job)
    json["job"] = {{"slowdown", or_null(twin.job->slowdown)}, {"failure", or_null(twin.job->failure)}};
  return json;
}

}  // namespace

std::string to_json(const HealthReport& report) {
  Json json{{"verdict", health_names()[index(report.verdict)]},
            {"policy", health_policy_names()[index(report.policy)]},
            {"shown", report.shown},
            {"hosts", report.hosts},
            {"ranking", Json::array()},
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
  for (const auto& [host, verdict, alarms] : report.ranking)
    json["ranking"].push_back(
        {{"host", host}, {"verdict", health_names()[index(verdict)]}, {"alarms", alarms}});
  for (const AlertScore& score : report.scores) json["rules"].push_back(alert_json(score));
  if (!report.truth) return json_text(json);
  json["truth"] = Json::array();
  for (const TruthCheck& check : *report.truth) {
    json["truth"].push_back({{"outcome", detection_names()[index(check.detection)]},
                             {"subject", check.subject},
                             {"at_us", microseconds_or_null(check.at)},
                             {"delay_us", microseconds_or_null(check.delay)},
                             {"warning_us", microseconds_or_null(check.warning)}});
  }
  return json_text(json);
}

std::string to_json(const Diagnosis& diagnosis) {
  Json suspects = Json::array();
  for (const SuspectLink& suspect : diagnosis.suspects) suspects.push_back(suspect_json(suspect));
  return json_text({{"verdict", health_names()[index(diagnosis.verdict)]},
                    {"suspects", suspects},
                    {"notes", diagnosis.notes},
                    {"fault_file", diagnosis.fault_file},
                    {"twin", diagnosis.twin ? twin_json(*diagnosis.twin) : Json()}});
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
