#include "nvlsim/monitoring/stand_ins/dcgmi_program.h"

#include <nlohmann/json.hpp>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/monitoring/health/check.h"
#include "nvlsim/monitoring/telemetry/dcgm_fields.h"
#include "nvlsim/monitoring/telemetry/dcgmi.h"
#include "nvlsim/monitoring/telemetry/smi.h"

namespace nvlsim {
namespace {

using nlohmann::json;
struct DcgmiFlag {
  std::string_view letter;
  std::string_view word;
  bool takes_value = false;
};

/// By their letters.
using DcgmiFlags = std::map<std::string_view, std::string>;

DcgmiFlags read_flags(std::span<const std::string> words, std::vector<DcgmiFlag> known) {
  known.insert(known.end(), {{"-j", "--json"}, {"--host", "--host", true}});
  DcgmiFlags flags;
  for (std::size_t next = 1; next < words.size();) {
    const std::string_view word = words[next++];
    const std::string_view name = word.substr(0, word.find('='));
    const auto flag = std::ranges::find_if(
        known, [&](const DcgmiFlag& each) { return name == each.letter || name == each.word; });
    if (flag == known.end())
      throw InputError("found {}, which this stand-in's `dcgmi {}` does not take", in_quotes(word), words[0]);
    if (flag->takes_value && name == word && next == words.size()) throw InputError("{} needs a value", name);
    flags[flag->letter] = !flag->takes_value ? ""
                          : name == word     ? words[next++]
                                             : word.substr(name.size() + 1);
  }
  return flags;
}

std::string as_document(const json& body, const std::vector<std::string>& header) {
  return json{{"body", body}, {"header", header}}.dump(1, '\t', false, json::error_handler_t::replace) + '\n';
}

std::string nvlink(const Host& host, std::size_t reading, std::span<const std::string> words) {
  DcgmiFlags flags =
      read_flags(words, {{"-s", "--link-status"}, {"-e", "--errors"}, {"-g", "--gpuid", true}});
  const Snapshot snapshot = host.snapshot(reading);
  if (flags.contains("-s")) return format_dcgmi_status(snapshot);
  if (!flags.contains("-e") || !flags.contains("-g"))
    throw InputError("expected dcgmi nvlink -s, or -e -g GPU");
  const DeviceReading& gpu = *gpus_called(snapshot, {flags["-g"]})[0];
  if (!flags.contains("-j")) return format_dcgmi_errors(gpu);
  json body = json::object();
  for (const DcgmiBlock& block : dcgmi_error_blocks(gpu)) {
    for (const auto& [label, value] : block.rows) body[block.title]["children"][label]["value"] = value;
  }
  return as_document(body, {kDcgmiErrorsTitle, fmt::format("GPU {}", gpu.index)});
}

struct Incidents {
  MachineHealth health = MachineHealth::Healthy;
  std::vector<std::string> messages;
};

/// By GPU, over DCGM's window.
std::map<int, Incidents> incidents_at(const Host& host, std::size_t reading) {
  constexpr Time kWindow = 60 * kSecond;
  const Time from = host.times()[reading] - kWindow;
  const Evidence evidence = evidence_from(
      host, from < host.times().front() ? std::nullopt : std::optional(host.reading_at(from)), reading);
  std::map<int, Incidents> by_gpu;
  for (const HealthFinding& finding : check_health(as_tools_show(evidence), HealthPolicy::Dcgm).findings) {
    if (!finding.is_dcgm_incident || finding.places.empty() || finding.places[0].kind != DeviceKind::Gpu)
      continue;
    const int gpu = evidence.now.device(finding.places[0])->index;
    Incidents& incidents = by_gpu[gpu];
    incidents.health = std::max(incidents.health, finding.health);
    for (const PortName place : finding.places) {
      incidents.messages.push_back(
          finding.rule == "link_down"
              ? fmt::format("GPU {}'s NvLink link {} is currently down", gpu, place.link)
              : fmt::format("Detected NvLink errors on GPU {}: {}", gpu, finding.text));
    }
  }
  return by_gpu;
}

std::string health(const Host& host, std::size_t reading, std::span<const std::string> words) {
  const DcgmiFlags flags = read_flags(words, {{"-c", "--check"},
                                              {"-s", "--set", true},
                                              {"-f", "--fetch"},
                                              {"--clear", "--clear"},
                                              {"-g", "--group", true},
                                              {"-m", "--max-keep-age", true},
                                              {"-u", "--update-interval", true}});
  if (flags.contains("-s") || flags.contains("--clear")) return "Health monitor systems set successfully.\n";
  if (flags.contains("-f")) return format_dcgmi_table({"Health monitor systems report"}, {{"NVLINK", "On"}});
  if (!flags.contains("-c")) throw InputError("expected dcgmi health -c, -s or -f");
  const auto word_for = [](MachineHealth level) {
    return level == MachineHealth::Healthy   ? "Healthy"
           : level == MachineHealth::Suspect ? "Warning"
                                             : "Failure";
  };
  MachineHealth overall = MachineHealth::Healthy;
  DcgmiRows rows{{"Overall Health", ""}};
  json body;
  for (const auto& [gpu, incidents] : incidents_at(host, reading)) {
    const std::string word = word_for(incidents.health);
    if (overall == MachineHealth::Healthy) rows.emplace_back("GPU", "");
    overall = std::max(overall, incidents.health);
    rows.insert(rows.end(),
                {{fmt::format("-> {}", gpu), word}, {"   -> Errors", ""}, {"      -> NVLINK system", word}});
    for (const std::string& message : incidents.messages) rows.emplace_back("", message);
    body["GPU"]["children"][std::to_string(gpu)] = {
        {"value", word},
        {"children",
         {{"Errors",
           {{"children", {{"NVLINK system", {{"value", word}, {"overflow", incidents.messages}}}}}}}}}};
  }
  body["Overall Health"]["value"] = rows[0].second = word_for(overall);
  return flags.contains("-j") ? as_document(body, {kDcgmiHealthTitle})
                              : format_dcgmi_table({kDcgmiHealthTitle}, rows);
}

std::optional<Count> dmon_value(const Host& host, const DeviceReading& gpu, const DcgmField& field) {
  if (!field.link) return value_of(field.is_older ? gpu.older_totals : gpu.totals, field.slot);
  const auto link = gpu.links.find(*field.link);
  const std::optional<Count> value =
      link == gpu.links.end() ? std::nullopt : value_of(link->second.values, field.slot);
  return value ? older_field_value(*value, host.parameters()) : std::nullopt;
}

std::string dmon_line(const Host& host, const DeviceReading& gpu,
                      const std::vector<std::optional<DcgmField>>& fields) {
  std::string line = fmt::format("GPU {:<7}", gpu.index);
  for (const std::optional<DcgmField>& field : fields) {
    const std::optional<Count> value = field ? dmon_value(host, gpu, *field) : std::nullopt;
    line += fmt::format("{:<28}", value ? std::to_string(*value) : "N/A");
  }
  return line + '\n';
}

/// It does not wait: each round is -d later in the result, and without -c the last is the result's end.
std::string dmon(const Host& host, std::size_t reading, std::span<const std::string> words) {
  constexpr std::int64_t kMostRounds = 100'000;
  DcgmiFlags flags = read_flags(words, {{"-e", "--field-id", true},
                                        {"-c", "--count", true},
                                        {"-d", "--delay", true},
                                        {"-i", "--entity-id", true},
                                        {"-g", "--group-id", true}});
  if (!flags.contains("-e")) throw InputError("expected dcgmi dmon -e FIELDS");
  const auto number = [&](std::string_view flag, std::int64_t absent, std::int64_t most) {
    return flags.contains(flag)
               ? require_in_range(with_context(flag, [&] { return parse_integer(flags[flag]); }), 0, most,
                                  flag)
               : absent;
  };
  const std::int64_t rounds = number("-c", 0, kMostRounds);
  const Time delay = std::max<Time>(1, number("-d", 1000, kLongestTime / kMillisecond)) * kMillisecond;
  std::vector<std::optional<DcgmField>> fields;
  std::string text = "#Entity    ";
  for (const std::string_view id : split(flags["-e"], ',')) {
    const auto known = dcgm_field_numbered(static_cast<int>(
        require_in_range(with_context("-e", [&] { return parse_integer(id); }), 1, 9999, "-e")));
    fields.push_back(known ? std::optional(known->first) : std::nullopt);
    text += fmt::format("{:<28}", known ? known->second : fmt::format("F{}", id));
  }
  text += "\nID\n";
  std::vector<std::string> ids;
  for (const std::string_view id : words_of(flags["-i"], ",")) ids.emplace_back(id.substr(id.find(':') + 1));
  Time time = host.times()[reading];
  for (std::int64_t round = 1;; ++round, time = later_by(time, delay)) {
    const Snapshot snapshot = host.snapshot(host.reading_at(time));
    for (const DeviceReading* gpu : gpus_called(snapshot, ids)) text += dmon_line(host, *gpu, fields);
    if (round == (rounds == 0 ? kMostRounds : rounds) || (rounds == 0 && time >= host.times().back()))
      return text;
  }
}

}  // namespace

std::string run_dcgmi(const Host& host, std::size_t reading, const std::vector<std::string>& arguments) {
  constexpr std::array kCommands{nvlink, health, dmon};
  return kCommands[choose("command of dcgmi", arguments.empty() ? "" : arguments[0],
                          {"nvlink", "health", "dmon"})](host, reading, arguments);
}

}  // namespace nvlsim
