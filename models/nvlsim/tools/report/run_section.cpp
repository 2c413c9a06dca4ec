#include <algorithm>
#include <numeric>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/tools/report/sections.h"
#include "nvlsim/tools/report/wording.h"

namespace nvlsim::report {
namespace {

constexpr std::size_t kMostTableRows = 12;

std::string left_out(std::size_t count) {
  return count > kMostTableRows ? fmt::format("The first {} of {}.", kMostTableRows, count) : "";
}

Figure fabric_figure(const std::vector<Link>& links) {
  FabricMap map;
  for (const Link& link : links) {
    map.links.push_back({link.near->id, link.far->id, 100 * sending_share(*link.near),
                         100 * sending_share(*link.far), std::string(name_of(link.health))});
  }
  return {"fabric", "The fabric",
          fmt::format("{}, each coloured by its busier direction. Point at one for its ends and load.",
                      counted(links.size(), "link")),
          std::move(map)};
}

Figure ailing_figure(const std::vector<Link>& ailing) {
  Table table{{"Link", "Health", "State at the end", "Lanes", "Wrong bits", "Replays", "Recoveries",
               "Wire rate lost"}};
  for (const Link& link : std::span(ailing).first(std::min(kMostTableRows, ailing.size()))) {
    const PortCounts& near = link.near->truth.values;
    table.rows.push_back({link.name(), std::string(name_of(link.health)), link.near->state,
                          fmt::format("{} of {}", std::min(link.near->active_lanes, link.far->active_lanes),
                                      link.near->truth.lanes),
                          rounded(static_cast<double>(near.bit_errors + link.far->truth.values.bit_errors)),
                          std::to_string(replays_of(*link.near) + replays_of(*link.far)),
                          std::to_string(near.recoveries_succeeded + near.recoveries_failed),
                          percent(link.loss)});
  }
  return {"ailing", "Ailing links, the worst first", left_out(ailing.size()), std::move(table)};
}

Figure burn_in_figure(const std::vector<LinkVerdict>& verdicts) {
  Table table{{"Link", "Why"}};
  std::size_t failed = 0;
  for (const LinkVerdict& link : verdicts) {
    if (!link.passed() && ++failed <= kMostTableRows)
      table.rows.push_back({link.id + " to " + link.peer, join(link.failings, "; ")});
  }
  return {"burn-in", "Links that failed the burn-in", left_out(failed), std::move(table)};
}

/// The histogram's bins, and then the codewords that were beyond correction.
using FecBins = std::array<double, kFecHistogramBins + 1>;

FecBins bins_of(const PortRecord& port) {
  FecBins bins{};
  std::ranges::copy(port.truth.values.fec_histogram, bins.begin());
  bins.back() = static_cast<double>(port.truth.values.fec_uncorrectable);
  return bins;
}

Line bars_of(std::string label, const FecBins& bins) {
  Line line{.label = std::move(label), .style = LineStyle::Bars};
  const double codewords = std::accumulate(bins.begin(), bins.end(), 0.0);
  for (std::size_t bin = 0; bin < bins.size(); ++bin) {
    if (bins[bin] > 0) line.points.push_back({static_cast<double>(bin), bins[bin] / codewords});
  }
  return line;
}

std::optional<Figure> fec_figure(const Result& result) {
  const auto worst = std::ranges::max_element(
      result.ports, {}, [](const PortRecord& port) { return port.truth.values.bit_errors; });
  const auto is_histogram = [](const CounterSpec& spec) { return spec.name == "fec_histogram"; };
  if (worst == result.ports.end() || worst->truth.values.bit_errors == 0 ||
      !worst->truth.present[std::ranges::find_if(counter_specs(), is_histogram) - counter_specs().begin()])
    return std::nullopt;
  FecBins others{};
  for (const PortRecord& port : result.ports) {
    if (&port != &*worst) std::ranges::transform(others, bins_of(port), others.begin(), std::plus());
  }
  Plot plot{.x = {"symbols corrected in a codeword"},
            .y = {"share of the codewords", true},
            .lines = {bars_of("the noisiest port, " + worst->id, bins_of(*worst)),
                      bars_of("all other ports", others)}};
  for (int bin = 0; bin <= kFecHistogramBins; ++bin)
    plot.x.ticks.push_back(
        {static_cast<double>(bin), bin < kFecHistogramBins ? std::to_string(bin) : "lost"});
  return Figure{
      "fec", "FEC histogram",
      "Since power-on. The further the tail reaches to the right, the nearer a link is to losing codewords.",
      std::move(plot)};
}

Figure events_figure(const std::vector<Event>& events) {
  Table table{{"Time", "Place", "Event", "Detail"}};
  for (const Event& event : std::span(events).first(std::min(kMostTableRows, events.size())))
    table.rows.push_back({time_of(event), event.place, event.kind, event.detail});
  return {"events", "Events", left_out(events.size()), std::move(table)};
}

Figure notes_figure(const Result& result) {
  Table table{{"Note"}};
  for (const std::string& note : result.notes) table.rows.push_back({note});
  if (result.samples.times.empty())
    table.rows.push_back({"run with --sample-every to see the counters over time"});
  return {"notes", "What was assumed or left out", "", std::move(table)};
}

}  // namespace

Section run_section(const Run& run) {
  const Result& result = run.result;
  const std::vector<Link> links = links_of(result);
  const std::vector<Link> ailing = ailing_links(links);
  Section section{
      fmt::format("{}: {}, {} level, seed {}", run.name, result.system, result.fidelity, result.seed)};
  std::vector<Figure>& figures = section.figures = result.job ? job_figures(result) : flow_figures(result);
  if (!links.empty()) figures.push_back(fabric_figure(links));
  if (!ailing.empty()) figures.push_back(ailing_figure(ailing));
  if (Figure failed = burn_in_figure(result.burn_in); !std::get<Table>(failed.body).rows.empty())
    figures.push_back(std::move(failed));
  std::ranges::move(time_figures(result, ailing), std::back_inserter(figures));
  if (std::optional<Figure> fec = fec_figure(result)) figures.push_back(std::move(*fec));
  if (!result.events.empty()) figures.push_back(events_figure(result.events));
  if (!result.notes.empty() || result.samples.times.empty()) figures.push_back(notes_figure(result));
  return section;
}

}  // namespace nvlsim::report
