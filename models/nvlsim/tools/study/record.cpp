#include "nvlsim/tools/study/record.h"

#include <algorithm>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/base/core/slot_clock.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

using NamedFigures = std::vector<std::pair<std::string, std::string>>;

std::string figure(std::optional<double> value) { return value ? fmt::format("{:.12g}", *value) : ""; }
std::string figure_us(std::optional<Time> time) {
  return time ? fmt::format("{}", in_units(*time, kMicrosecond)) : "";
}

/// All the run's collectives taken together: their bytes over their times.
void add_collective_figures(const Result& result, NamedFigures& figures) {
  Time time = 0;
  double algorithm_bytes = 0;
  double bus_bytes = 0;
  for (const CollectiveRecord& collective : result.collectives) {
    time += collective.duration;
    algorithm_bytes += collective.algorithm_gbytes_per_s() * in_units(collective.duration, kNanosecond);
    bus_bytes += collective.bus_gbytes_per_s() * in_units(collective.duration, kNanosecond);
  }
  const auto rate = [&](double bytes) { return time > 0 ? figure(bytes / in_units(time, kNanosecond)) : ""; };
  figures.insert(figures.end(), {{"collective_time_us", time > 0 ? figure_us(time) : ""},
                                 {"algbw_GBps", rate(algorithm_bytes)},
                                 {"busbw_GBps", rate(bus_bytes)}});
}

void add_counter_totals(const Result& result, NamedFigures& figures) {
  CounterView total;
  // Months of bytes are too many for a Count.
  std::vector<Uint128> sums(counter_specs().size());
  for (const PortRecord& port : result.ports) {
    total.values = port.truth.values;
    for (std::size_t n = 0; n < sums.size(); ++n) sums[n] += counter_specs()[n].values(total.values)[0];
    total.present |= port.truth.present;
  }
  for (std::size_t n = 0; n < counter_specs().size(); ++n) {
    const CounterSpec& spec = counter_specs()[n];
    const std::span<Count> values = spec.values(total.values);
    if (values.size() == 1)
      figures.emplace_back(spec.name, total.present[n] ? fmt::format("{}", sums[n]) : "");
  }
}

void add_cost_figures(const Result& result, NamedFigures& figures) {
  const Cost cost = result.cost.value_or(Cost{});
  const auto worst = std::ranges::min_element(result.channels, {}, &ChannelRecord::margin_db);
  const bool has_channel = worst != result.channels.end();
  figures.insert(figures.end(), {{"energy_J", result.cost ? figure(cost.energy_j) : ""},
                                 {"pJ_per_payload_bit", figure(cost.pj_per_payload_bit)},
                                 {"gpu_sram_bytes", figure(cost.gpu_sram_bytes)},
                                 {"switch_sram_bytes", figure(cost.switch_sram_bytes)},
                                 {"margin_dB", has_channel ? figure(worst->margin_db) : ""},
                                 {"channel_ber", has_channel ? figure(worst->ber) : ""}});
  const GpuWireUse use = gpu_wire_use(result);
  figures.emplace_back("payload_GBps", use.gpus > 0 ? figure(use.mean[WirePart::Payload]) : "");
}

void add_job_figures(const Result& result, NamedFigures& figures) {
  const LongJobRecord job = result.job.value_or(LongJobRecord{});
  const auto add = [&](std::string name, std::string value) {
    figures.emplace_back(std::move(name), result.job ? std::move(value) : "");
  };
  add("goodput", figure(job.goodput));
  add("steps", std::to_string(job.steps));
  add("restarts", std::to_string(job.restarts));
  add("drains", std::to_string(job.drains));
  for (std::size_t kind = 0; kind < index(Loss::Unfinished); ++kind)
    add(loss_names()[kind] + "_us", figure_us(job.lost_to(static_cast<Loss>(kind))));
}

/// Something that the fabric did about a fault, as opposed to the fault's own coming and going.
bool is_response(const Event& event) {
  return !event.cause.empty() && event.kind != "injected" && event.kind != "repaired" && event.kind != "heat";
}

NamedFigures figures_of(const Result& result) {
  NamedFigures figures{{"sim_time_us", figure_us(result.sim_time)},
                       {"slowdown", result.slowdown ? figure(result.slowdown->ratio) : ""},
                       {"exposed_communication_us", figure_us(result.exposed_communication)}};
  add_collective_figures(result, figures);
  const TrafficRecord& traffic = result.traffic;
  const auto latency = [&](double Latency::*ns) {
    return traffic.latency ? figure(*traffic.latency.*ns) : "";
  };
  const auto found = [&](Count Integrity::*packets) {
    return result.integrity ? std::to_string(*result.integrity.*packets) : "";
  };
  const auto responses = std::ranges::count_if(result.events, is_response);
  const auto failed_links = std::ranges::count(result.burn_in, false, &LinkVerdict::passed);
  figures.insert(figures.end(),
                 {{"packets_delivered", std::to_string(traffic.packets_delivered)},
                  {"accepted_load", figure(traffic.accepted_load)},
                  {"latency_mean_ns", latency(&Latency::mean_ns)},
                  {"latency_p50_ns", latency(&Latency::p50_ns)},
                  {"latency_p99_ns", latency(&Latency::p99_ns)},
                  {"lost", found(&Integrity::lost)},
                  {"duplicated", found(&Integrity::duplicated)},
                  {"reordered", found(&Integrity::reordered)},
                  {"corrupted", found(&Integrity::corrupted)},
                  {"fabric_events", std::to_string(responses)},
                  {"failed_links", result.burn_in.empty() ? "" : std::to_string(failed_links)}});
  add_counter_totals(result, figures);
  add_cost_figures(result, figures);
  add_job_figures(result, figures);
  const auto is_noisy_port = [&](const PortRecord& port) {
    return !has_only_background_errors(result, port);
  };
  figures.emplace_back("noisy_ports", std::to_string(std::ranges::count_if(result.ports, is_noisy_port)));
  return figures;
}

}  // namespace

const std::vector<std::string>& point_status_names() {
  static const std::vector<std::string> names{"completed", "failed", "refused", "crashed", "missing"};
  return names;
}

const std::vector<std::string>& measure_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    for (const auto& [name, value] : figures_of({})) all.push_back(name);
    return all;
  }();
  return names;
}

std::optional<double> RunRecord::measure(std::string_view name) const {
  const std::string& text = measures.at(std::ranges::find(measure_names(), name) - measure_names().begin());
  return text.empty() ? std::nullopt : std::optional(parse_number(text));
}

RunRecord record_of(const Result& result) {
  RunRecord record{.status = result.failure ? PointStatus::Failed : PointStatus::Completed,
                   .reason = result.failure.value_or(caveat_of(result)),
                   .fidelity = result.fidelity,
                   .alerts = result.alerts};
  std::ranges::transform(figures_of(result), record.measures.begin(), &NamedFigures::value_type::second);
  return record;
}

std::string to_lines(const RunRecord& record) {
  std::vector<std::string> alerts;
  for (const AlertScore& score : record.alerts) {
    std::string& text =
        alerts.emplace_back(fmt::format("{}\t{}\t{}\t{}\t{}", printable(score.rule), score.caught,
                                        score.missed, score.harmless, score.false_alarms));
    for (const Time warning : score.warnings) text += fmt::format("\t{}", warning);
  }
  return fmt::format("{}\n{}\n{}\n{}\n{}\n", point_status_names()[index(record.status)],
                     printable(record.reason), record.fidelity, join(record.measures, ","),
                     join(alerts, "\v"));
}

RunRecord record_from_lines(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, '\n');
  const auto status = std::ranges::find(point_status_names(), lines.front());
  if (lines.size() != 6 || status == point_status_names().end()) return {};
  const std::vector<std::string_view> measures = split(lines[3], ',');
  if (measures.size() != measure_names().size()) return {};
  RunRecord record{static_cast<PointStatus>(status - point_status_names().begin()),
                   std::string(lines[1]),
                   std::string(lines[2]),
                   {measures.begin(), measures.end()}};
  for (const std::string_view alert : words_of(lines[4], "\v")) {
    constexpr std::size_t kCounts = 4;
    const std::vector<std::string_view> cells = split(alert, '\t');
    if (cells.size() <= kCounts) return {};
    const auto number = [&](std::size_t cell) { return number_in<std::int64_t>(cells[cell]).value_or(0); };
    AlertScore& score = record.alerts.emplace_back(
        AlertScore{std::string(cells[0]), number(1), number(2), number(3), number(4)});
    for (std::size_t cell = kCounts + 1; cell < cells.size(); ++cell) score.warnings.push_back(number(cell));
  }
  return record;
}

}  // namespace nvlsim
