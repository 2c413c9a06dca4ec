// Who was slow, and what would have helped.
#include <algorithm>
#include <map>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/tools/report/sections.h"
#include "nvlsim/tools/report/wording.h"

namespace nvlsim::report {
namespace {

constexpr std::size_t kMostNamed = 8;

std::string name_of(const FlowRecord& flow) {
  return fmt::format("gpu{} to gpu{}", flow.source, flow.target);
}

std::string out_of(std::size_t count, std::string_view noun) {
  return count > kMostNamed ? fmt::format("The worst {} of {}.", kMostNamed, counted(count, noun)) : "";
}

Figure why_figure(const std::vector<Lift>& why) {
  Table table{{"Limit", "Speedup", "Lifted to"}};
  for (const Lift& lift : why)
    table.rows.push_back({lift.lifted, fmt::format("{:.3f}", lift.speedup), lift.change});
  return {"why", "The run again, with one limit lifted at a time", "", std::move(table)};
}

Figure jobs_figure(const std::vector<JobRecord>& jobs) {
  Table table{{"Job", "GPUs", "Time", "Alone", "Slowdown"}};
  for (const JobRecord& job : jobs) {
    table.rows.push_back(
        {job.name, job.gpus, job.time ? readable_time(*job.time) : "",
         job.time_alone ? readable_time(*job.time_alone) : "",
         job.time && job.time_alone ? fmt::format("{:.3f}", in_units(*job.time, *job.time_alone)) : ""});
  }
  return {"jobs", "Jobs", "", std::move(table)};
}

Figure flows_figure(std::span<const FlowRecord* const> flows, std::size_t all) {
  Table table{
      {"Flow", "Offered, GB/s", "Carried, GB/s", "Median latency, ns", "99th percentile", "99.9th", ""}};
  for (const FlowRecord* flow : flows) {
    const Latency latency = flow->latency.value_or(Latency{});
    const auto ns = [&](double value) { return flow->latency ? fmt::format("{:.0f}", value) : ""; };
    table.rows.push_back({name_of(*flow), fmt::format("{:.1f}", flow->offered_gbytes_per_s),
                          fmt::format("{:.1f}", flow->gbytes_per_s), ns(latency.p50_ns), ns(latency.p99_ns),
                          ns(latency.p999_ns.value_or(0)), flow->is_saturated ? "saturated" : ""});
  }
  return {"flows", "The slowest flows", out_of(all, "flow"), std::move(table)};
}

/// Each further nine of the percentile takes the same room.
Figure distribution_figure(std::span<const FlowRecord* const> flows, std::size_t all) {
  const auto place_of = [](double share) { return 1 / (1 - share); };
  Plot plot{.x = {"percentile of the packets", true}, .y = {"latency (ns)"}};
  for (const double share : {0.0, 0.5, 0.9, 0.99, 0.999, 0.9999})
    plot.x.ticks.push_back({place_of(share), fmt::format("{:g}", 100 * share)});
  std::vector<double> latencies_ns;
  for (const FlowRecord* flow : flows) {
    Line& line = plot.lines.emplace_back(Line{name_of(*flow)});
    for (std::size_t n = 0; n < flow->quantiles_ns.size(); ++n)
      line.points.push_back({place_of(kFlowQuantiles[n]), flow->quantiles_ns[n]});
    latencies_ns.insert(latencies_ns.end(), flow->quantiles_ns.begin(), flow->quantiles_ns.end());
  }
  plot.y.logarithmic =
      !latencies_ns.empty() && std::ranges::max(latencies_ns) > 30 * std::ranges::min(latencies_ns);
  return {"latency", "Latency of the slowest flows", out_of(all, "flow"), std::move(plot)};
}

/// Where operations of one kind and size differ only in their GPUs.
std::optional<Figure> operations_figure(const std::vector<CollectiveRecord>& records) {
  std::map<std::tuple<std::string, std::int64_t, int>, Time> fastest;
  const auto kind_of = [](const CollectiveRecord& record) {
    return std::tuple(record.op, record.size_bytes, record.gpus);
  };
  for (const CollectiveRecord& record : records) {
    Time& least = fastest.try_emplace(kind_of(record), kNever).first->second;
    least = std::max<Time>(1, std::min(least, record.duration));
  }
  constexpr double kTellingDelay = 1.1;
  std::multimap<double, const CollectiveRecord*, std::greater<>> slow;
  for (const CollectiveRecord& record : records) {
    if (const double delay = in_units(record.duration, fastest.at(kind_of(record))); delay >= kTellingDelay)
      slow.emplace(delay, &record);
  }
  if (slow.empty()) return std::nullopt;
  Table table{{"Operation", "GPUs", "Size", "Start", "Time", "Against the fastest like it"}};
  for (const auto& [delay, record] : slow) {
    if (table.rows.size() == kMostNamed) break;
    table.rows.push_back({record->op, record->ranks, readable_size(record->size_bytes),
                          readable_time(record->start), readable_time(record->duration),
                          fmt::format("{:.2f}", delay)});
  }
  return Figure{"slowest", "The slowest operations", out_of(slow.size(), "slow one"), std::move(table)};
}

}  // namespace

std::vector<Figure> flow_figures(const Result& result) {
  std::vector<Figure> figures;
  if (!result.why.empty()) figures.push_back(why_figure(result.why));
  if (!result.jobs.empty()) figures.push_back(jobs_figure(result.jobs));
  if (std::optional<Figure> slowest = operations_figure(result.collectives))
    figures.push_back(std::move(*slowest));
  std::vector<const FlowRecord*> flows = slowest_flows(result);
  flows.resize(std::min(kMostNamed, flows.size()));
  if (flows.empty()) return figures;
  figures.push_back(flows_figure(flows, result.flows.size()));
  if (std::ranges::any_of(flows, [](const FlowRecord* flow) { return !flow->quantiles_ns.empty(); }))
    figures.push_back(distribution_figure(flows, result.flows.size()));
  return figures;
}

}  // namespace nvlsim::report
