// The counters over time, from a result's samples.
#include <algorithm>
#include <functional>

#include "nvlsim/tools/report/sections.h"
#include "nvlsim/tools/report/time_axis.h"

namespace nvlsim::report {
namespace {

/// More steps than a plot has room for are merged.
constexpr std::size_t kMostSteps = 400;
constexpr std::size_t kMostFollowedLinks = 4;

class TimeSeries {
 public:
  TimeSeries(const Result& result, const std::vector<Link>& ailing) : result_(result), axis_(result) {
    const std::vector<Time>& times = result.samples.times;
    const std::size_t stride = (times.size() + kMostSteps - 1) / kMostSteps;
    // A last interval that is very short would show only noise, so it joins the one before.
    for (std::size_t n = 0;
         n == 0 || (n + 1 < times.size() && 2 * (times.back() - times[n]) >= times[stride]); n += stride)
      samples_.push_back(n);
    samples_.push_back(times.size() - 1);
    for (const Link& link : ailing) {
      if (followed_.size() < kMostFollowedLinks && is_nvlink(*link.near)) followed_.push_back(link);
    }
  }

  std::vector<Figure> figures() const {
    std::vector<Figure> figures;
    const auto add = [&](const char* id, const char* title, const char* axis, std::vector<Line> lines) {
      // A line without points is not shown, and leaves each link its colour.
      for (Line& line : lines) {
        if (std::ranges::count(line.points, 0, &Point::y) == std::ssize(line.points)) line.points.clear();
      }
      if (std::ranges::all_of(lines, [](const Line& line) { return line.points.empty(); })) return;
      figures.push_back(axis_.figure(id, title, {axis}, std::move(lines)));
    };
    add("throughput", "Data over time", "data received by a port (GB/s)",
        rates([](const PortCounts& counts) { return counts.data_rx_bytes; }, kNanosecond, false));
    add("errors", "Errors over time", "wrong bits per second",
        rates([](const PortCounts& counts) { return counts.bit_errors; }, kSecond, false));
    add("replays", "Replays over time", "replays per second",
        rates([](const PortCounts& counts) { return counts.replays_tx + counts.plr_retries; }, kSecond,
              true));
    add("lanes", "Lanes over time", "lanes in use", widths());
    return figures;
  }

 private:
  using Pick = Count (*)(const PortCounts&);

  bool is_nvlink(const PortRecord& port) const {
    return !std::less()(&port, result_.ports.data()) &&
           std::less()(&port, result_.ports.data() + result_.ports.size());
  }
  const PortHistory& history_of(const PortRecord& port) const {
    return result_.samples.ports[&port - result_.ports.data()];
  }
  double x_of(std::size_t sample) const { return axis_.x_of(result_.samples.times[sample]); }

  /// The mean of these ports' rises, for each `per`.
  Line rate(std::string label, const std::vector<const PortHistory*>& ports, Pick pick, Time per) const {
    std::vector<double> totals(samples_.size());
    for (const PortHistory* port : ports) {
      const Count first = pick(counts_at(port->truth, 0));
      for (std::size_t n = 0; n < samples_.size(); ++n)
        totals[n] += static_cast<double>(static_cast<std::int64_t>(
            pick(result_.samples.counts_at(*port, port->truth, samples_[n])) - first));
    }
    Line line{.label = std::move(label), .style = LineStyle::Steps};
    if (ports.empty()) return line;
    for (std::size_t n = 1; n < samples_.size(); ++n) {
      const Time length = result_.samples.times[samples_[n]] - result_.samples.times[samples_[n - 1]];
      line.points.push_back(
          {x_of(samples_[n - 1]),
           (totals[n] - totals[n - 1]) / static_cast<double>(ports.size()) / in_units(length, per)});
    }
    line.points.push_back({x_of(samples_.back()), line.points.back().y});
    return line;
  }

  /// The mean of the ports that have such counts, and each followed link in its noisier direction.
  std::vector<Line> rates(Pick pick, Time per, bool at_sender) const {
    const bool over_nvlink = std::ranges::any_of(
        result_.ports, [&](const PortRecord& port) { return pick(port.truth.values) > 0; });
    const std::vector<PortRecord>& ports = over_nvlink ? result_.ports : result_.host_ports;
    const std::vector<PortHistory>& histories =
        over_nvlink ? result_.samples.ports : result_.samples.host_ports;
    std::vector<const PortHistory*> others;
    for (std::size_t n = 0; n < ports.size(); ++n) {
      const auto has_it = [&](const Link& link) { return link.near == &ports[n] || link.far == &ports[n]; };
      if (pick(ports[n].truth.values) > 0 && std::ranges::none_of(followed_, has_it))
        others.push_back(&histories[n]);
    }
    std::vector<Line> lines{
        rate(fmt::format("mean of {} {}ports", others.size(), followed_.empty() ? "" : "other "), others,
             pick, per)};
    for (const Link& link : followed_) {
      const PortRecord& port = at_sender ? link.other_end(link.noisier_end()) : link.noisier_end();
      lines.push_back(rate(port.id, {&history_of(port)}, pick, per));
    }
    return lines;
  }

  std::vector<Line> widths() const {
    std::vector<Line> lines{{.style = LineStyle::Steps}};
    for (const Link& link : followed_) {
      const PortHistory& history = history_of(link.noisier_end());
      Line& line = lines.emplace_back(Line{.label = link.noisier_end().id, .style = LineStyle::Steps});
      if (history.phases.size() == 1) continue;
      for (const std::size_t sample : samples_)
        line.points.push_back({x_of(sample), static_cast<double>(history.phase_at(sample).active_lanes)});
    }
    return lines;
  }

  const Result& result_;
  TimeAxis axis_;
  std::vector<std::size_t> samples_;  // those that are plotted
  std::vector<Link> followed_;
};

}  // namespace

std::vector<Figure> time_figures(const Result& result, const std::vector<Link>& ailing) {
  return result.samples.times.size() < 2 ? std::vector<Figure>{} : TimeSeries(result, ailing).figures();
}

}  // namespace nvlsim::report
