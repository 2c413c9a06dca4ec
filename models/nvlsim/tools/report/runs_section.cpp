#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/tools/report/sections.h"
#include "nvlsim/tools/report/wording.h"
#include "nvlsim/tools/validation/measurements.h"

namespace nvlsim::report {
namespace {

constexpr std::size_t kMostComparedRuns = 6;
constexpr std::size_t kMostSizePlots = 4;
/// With fewer, a line between them would mislead.
constexpr std::size_t kFewSizes = 4;

/// Among the runs of one system, or among all.
std::set<std::string> differing_parameters(std::span<const Run> runs, std::string_view system = {}) {
  std::map<std::string_view, const ParameterValue*> first;
  std::set<std::string> keys;
  for (const Run& run : runs) {
    if (!system.empty() && run.result.system != system) continue;
    for (const auto& [key, value] : run.result.parameters) {
      if (*first.try_emplace(key, &value).first->second != value) keys.insert(key);
    }
  }
  return keys;
}

Figure side_by_side(std::span<const Run> runs) {
  Table table{{""}};
  for (const Run& run : runs) table.head.push_back(run.name);
  const auto add = [&](std::string label, const std::function<std::string(const Result&)>& cell) {
    std::vector<std::string> row{std::move(label)};
    for (const Run& run : runs) row.push_back(cell(run.result));
    if (std::ranges::count(row, "") < std::ssize(runs)) table.rows.push_back(std::move(row));
  };
  const auto time_or_blank = [](std::optional<Time> time) { return time ? readable_time(*time) : ""; };
  const auto latency_or_blank = [](const Result& run, double Latency::*ns) {
    return run.traffic.latency ? rounded(*run.traffic.latency.*ns) + " ns" : "";
  };
  add("system and level", [](const Result& run) { return run.system + ", " + run.fidelity; });
  add("outcome", [](const Result& run) {
    return run.failure ? "failed" : run.succeeded() ? "completed" : "wrong data";
  });
  add("time", [](const Result& run) { return readable_time(run.sim_time); });
  add("communication that no compute hid",
      [&](const Result& run) { return time_or_blank(run.exposed_communication); });
  add("accepted load", [](const Result& run) { return percent(run.traffic.accepted_load); });
  add("mean latency", [&](const Result& run) { return latency_or_blank(run, &Latency::mean_ns); });
  add("99th percentile of latency",
      [&](const Result& run) { return latency_or_blank(run, &Latency::p99_ns); });
  add("ailing links", [](const Result& run) { return std::to_string(ailing_links(links_of(run)).size()); });
  for (const std::string& key : differing_parameters(runs))
    add(key, [&](const Result& run) { return parameter_of(run, key); });
  return {"runs", runs.size() == 1 ? "Outcome" : "Side by side",
          runs.size() == 1 ? "" : "With every parameter in which they differ.", std::move(table)};
}

using NamedUses = std::vector<std::pair<std::string, WireUse>>;

NamedUses wire_uses(std::span<const Run> runs) {
  NamedUses uses;
  for (const auto& [name, result] : runs) {
    const GpuWireUse gpus = gpu_wire_use(result);
    const PortRecord* busiest = busiest_port(result);
    if (gpus.gpus == 0 || busiest == nullptr) continue;
    const std::string prefix = runs.size() == 1 ? "" : name + ": ";
    uses.emplace_back(prefix + "mean GPU", gpus.mean);
    uses.emplace_back(prefix + "busiest, " + busiest->id, *busiest->wire_use);
    const std::vector<Link> ailing = ailing_links(links_of(result));
    if (ailing.empty() || ailing[0].near == busiest || ailing[0].far == busiest) continue;
    const PortRecord& sender = ailing[0].other_end(ailing[0].noisier_end());
    if (sender.wire_use) uses.emplace_back(prefix + "ailing, " + sender.id, *sender.wire_use);
  }
  return uses;
}

void add_wire_figures(const NamedUses& uses, std::vector<Figure>& figures) {
  if (uses.empty()) return;
  Shares shares{"share of the wire rate (%)"};
  Table table{{"Sender"}};
  for (const auto& [name, use] : uses) {
    shares.bars.push_back(name);
    table.rows.push_back({name});
  }
  for (std::size_t part = 0; part < kWireParts.size(); ++part) {
    std::vector<double> percents;
    for (const auto& [name, use] : uses) percents.push_back(100 * use.parts[part] / use.wire);
    if (std::ranges::max(percents) < 0.05) continue;
    shares.parts.push_back(
        {std::string(kWireParts[part].key), std::string(kWireParts[part].label), percents});
    table.head.emplace_back(kWireParts[part].label);
    for (std::size_t n = 0; n < uses.size(); ++n)
      table.rows[n].push_back(fmt::format("{:.2f}", uses[n].second.parts[part]));
  }
  table.head.emplace_back("wire rate");
  for (std::size_t n = 0; n < uses.size(); ++n)
    table.rows[n].push_back(fmt::format("{:.2f}", uses[n].second.wire));
  figures.push_back({"bandwidth", "Where the bandwidth went", "In the sending direction, over the whole run.",
                     std::move(shares)});
  figures.push_back({"bandwidth-table", "The same in GB/s", "", std::move(table)});
}

/// One kind of collective on one number of GPUs.
using Operation = std::pair<std::string, int>;

Line simulated_line(std::string label, const Result& result, const Operation& operation) {
  std::map<std::int64_t, std::pair<CollectiveRecord, int>> by_size;
  for (const CollectiveRecord& record : result.collectives) {
    if (Operation(record.op, record.gpus) != operation || record.size_bytes <= 0) continue;
    auto& [sum, count] = by_size.try_emplace(record.size_bytes, record, 0).first->second;
    sum.duration += count++ == 0 ? 0 : record.duration;
  }
  Line line{std::move(label), {}, by_size.size() < kFewSizes ? LineStyle::Dots : LineStyle::Joined};
  for (const auto& [size, entry] : by_size)
    line.points.push_back({static_cast<double>(size), entry.first.bus_gbytes_per_s() * entry.second});
  return line;
}

void add_measured_lines(const std::set<std::string>& systems, const Operation& operation, Plot& plot,
                        std::set<std::string>& sources) {
  std::map<std::string, std::vector<Point>> points;
  for (const MeasuredRow& measured : bundled_measurements()) {
    const Operation own(collective_names()[index(measured.kind)], measured.gpus);
    if (own != operation || !systems.contains(measured.system) || measured.size_bytes <= 0) continue;
    if (measured.variant != Variant{.is_superseded = measured.variant.is_superseded}) continue;
    const double gbytes_per_s = bus_gbytes_per_s(own.first, measured.gpus, measured.size_bytes,
                                                 std::llround(measured.time_us * kMicrosecond));
    const std::string label = fmt::format(
        "measured on {}{}", measured.system,
        measured.algorithm == Algorithm::Auto ? "" : ", " + algorithm_names()[index(measured.algorithm)]);
    points[label].push_back({static_cast<double>(measured.size_bytes), gbytes_per_s});
    sources.insert(measured.source);
  }
  for (auto& [label, own] : points) plot.lines.push_back({label, std::move(own), LineStyle::Rings});
}

/// The measurements are cut to the sizes that ran, with a margin.
void frame_sizes(Plot& plot) {
  std::set<double> sizes;
  for (const Line& line : plot.lines) {
    for (const Point& point : line.points) {
      if (line.style != LineStyle::Rings) sizes.insert(point.x);
    }
  }
  const double least = *sizes.begin() / (sizes.size() < kFewSizes ? 64 : 1);
  const double most = *sizes.rbegin() * (sizes.size() < kFewSizes ? 64 : 1);
  for (Line& line : plot.lines)
    std::erase_if(line.points, [&](const Point& point) { return point.x < least || point.x > most; });
  std::erase_if(plot.lines, [](const Line& line) { return line.points.empty(); });
  for (const Line& line : plot.lines) {
    for (const Point& point : line.points) sizes.insert(point.x);
  }
  for (std::int64_t size = 1; size <= kLargestSize; size *= 2) {
    const auto x = static_cast<double>(size);
    if (x >= *sizes.begin() && x <= *sizes.rbegin()) plot.x.ticks.push_back({x, readable_size(size)});
  }
}

void add_size_figures(std::span<const Run> runs, std::vector<Figure>& figures) {
  std::map<Operation, Time> times;
  std::set<std::string> systems;
  for (const Run& run : runs) {
    systems.insert(run.result.system);
    for (const CollectiveRecord& record : run.result.collectives) {
      if (record.size_bytes > 0) times[{record.op, record.gpus}] += record.duration;
    }
  }
  std::vector<std::pair<Operation, Time>> longest(times.begin(), times.end());
  std::ranges::stable_sort(longest, std::greater(), &std::pair<Operation, Time>::second);
  std::size_t plots = 0;
  for (const auto& [operation, time] : longest) {
    Plot plot{{"size of the whole buffer", true}, {"bus bandwidth (GB/s)"}};
    for (const Run& run : runs)
      plot.lines.push_back(simulated_line(runs.size() == 1 ? "simulated" : run.name, run.result, operation));
    std::set<std::string> sources;
    add_measured_lines(systems, operation, plot, sources);
    frame_sizes(plot);
    if (plot.x.ticks.size() < 2) continue;
    const bool has_measurements = plot.lines.back().style == LineStyle::Rings;
    figures.push_back(
        {"size", fmt::format("Bandwidth against size: {} on {} GPUs", operation.first, operation.second),
         has_measurements
             ? fmt::format("Open marks are published nccl-tests runs of healthy machines, from {}.",
                           counted(sources.size(), "source"))
             : "No measurement of this is bundled.",
         std::move(plot)});
    if (++plots == kMostSizePlots) return;
  }
}

/// Runs of synthetic traffic lie on one curve if their system and parameters are the same.
void add_latency_figure(std::span<const Run> runs, std::vector<Figure>& figures) {
  std::map<std::string, std::vector<TrafficRecord>> curves;
  std::size_t points = 0;
  for (const auto& [name, result] : runs) {
    if (!result.collectives.empty() || !result.traffic.latency) continue;
    std::vector<std::string> setting{result.system};
    for (const std::string& key : differing_parameters(runs, result.system))
      setting.push_back(key + " " + parameter_of(result, key));
    curves[join(setting, ", ")].push_back(result.traffic);
    ++points;
  }
  if (points < 2) return;
  Plot plot{{"accepted load (share of the flit rate)"}, {"mean latency (ns)", true}};
  for (auto& [label, records] : curves) {
    // Past saturation the accepted load stands still, and only the latency tells the order.
    std::ranges::sort(records, {}, [](const TrafficRecord& record) { return record.latency->mean_ns; });
    Line& line = plot.lines.emplace_back(Line{label});
    for (const TrafficRecord& record : records)
      line.points.push_back({record.accepted_load, record.latency->mean_ns});
  }
  figures.push_back({"latency", "Latency against load",
                     "A curve turns upright where the fabric can accept no more.", std::move(plot)});
}

}  // namespace

Section runs_section(std::span<const Run> runs) {
  const std::span<const Run> compared = runs.first(std::min(kMostComparedRuns, runs.size()));
  Section section{runs.size() == 1 ? "Performance"
                  : compared.size() == runs.size()
                      ? "The runs compared"
                      : fmt::format("The first {} of {} runs compared; latency against load has all",
                                    compared.size(), runs.size())};
  add_wire_figures(wire_uses(compared), section.figures);
  add_size_figures(compared, section.figures);
  add_latency_figure(runs, section.figures);
  section.figures.push_back(side_by_side(compared));
  return section;
}

}  // namespace nvlsim::report
