#include <algorithm>
#include <map>
#include <set>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/tools/report/sections.h"
#include "nvlsim/tools/report/sweep_layout.h"
#include "nvlsim/tools/report/wording.h"
#include "nvlsim/tools/study/statistics.h"

namespace nvlsim::report {
namespace {

constexpr std::size_t kLinesInAPlot = 12;
constexpr std::size_t kMostPlotsOfAMeasure = 4;
/// Values that span this factor get a logarithmic axis.
constexpr double kWideMeasures = 30;
/// Differences, as shares of the larger value.
constexpr double kLeastSpread = 0.001;
constexpr double kTellingSpread = 0.05;

struct Measure {
  const char* column;
  const char* name;
  const char* unit;
  bool more_is_better = false;
};

/// The first that varies is the one that the finding speaks of.
constexpr std::array kMeasures{Measure{"goodput", "goodput", "of the time", true},
                               Measure{"slowdown", "slowdown", "times the healthy run"},
                               Measure{"busbw_GBps", "bus bandwidth", "GB/s", true},
                               Measure{"sim_time_us", "time", "us"},
                               Measure{"exposed_communication_us", "exposed communication", "us"},
                               Measure{"accepted_load", "accepted load", "of the flit rate", true},
                               Measure{"latency_mean_ns", "mean latency", "ns"},
                               Measure{"latency_p99_ns", "99th percentile of latency", "ns"},
                               Measure{"replayed_flits_tx", "number of flits sent again", ""},
                               Measure{"payload_GBps", "payload of a GPU", "GB/s", true},
                               Measure{"margin_dB", "margin of the channel", "dB", true},
                               Measure{"pJ_per_payload_bit", "energy for a bit of payload", "pJ"},
                               Measure{"gpu_sram_bytes", "SRAM in a GPU's port", "bytes"}};

struct Symptom {
  const char* column;
  const char* words;
};
constexpr std::array kSymptoms{Symptom{"replayed_flits_tx", "errors made links send flits again"},
                               Symptom{"arbitration_stall_ps", "packets waited for a switch's arbiter"},
                               Symptom{"replay_stall_ps", "ports waited with their replay buffers full"},
                               Symptom{"credit_stall_ps", "ports waited for credits"}};

class Sweep {
 public:
  explicit Sweep(const StudyTable& table) : table_(table), layout_(table) {}

  StudyReport report() const {
    StudyReport report{.section = {fmt::format("a sweep of {}", counted(table_.rows(), "point"))}};
    if (!layout_.searched.empty()) add_search(report);
    std::vector<Measure> varying;
    std::ranges::copy_if(kMeasures, std::back_inserter(varying),
                         [&](const Measure& measure) { return is_worth_a_plot(measure); });
    for (const Measure& measure : varying) add_measure(measure, report.section);
    if (report.finding.empty() && layout_.completed > 0)
      report.finding =
          varying.empty() ? "Nothing that was varied changed the outcome." : finding(headline(varying));
    if (layout_.completed < table_.rows()) add_failures(report);
    return report;
  }

 private:
  template <class ValueOf>
  std::optional<Interval> mean_of(const std::vector<std::size_t>& rows, ValueOf value_of) const {
    std::vector<double> values;
    for (const std::size_t row : rows) {
      if (const std::optional<double> value = value_of(row)) values.push_back(*value);
    }
    return values.empty() ? std::nullopt : std::optional(mean_interval(values));
  }

  template <class ValueOf>
  std::vector<Line> lines_of(ValueOf value_of) const {
    std::vector<Line> lines;
    for (const SweepLayout::Curve& curve : layout_.curves) {
      Line line{curve.label,
                {},
                !layout_.x.is_numeric  ? LineStyle::Bars
                : layout_.is_scattered ? LineStyle::Dots
                                       : LineStyle::Joined};
      for (const auto& [x, rows] : curve.rows) {
        const std::optional<Interval> mean = mean_of(rows, value_of);
        if (!mean) continue;
        line.points.push_back({x, mean->value});
        if (std::isfinite(mean->low) && mean->low < mean->high)
          line.points.back().interval = {std::max(0.0, mean->low), mean->high};
      }
      if (!line.points.empty()) lines.push_back(std::move(line));
    }
    return lines;
  }

  /// The repeats at one x of one curve, and their mean.
  struct Extreme {
    const std::vector<std::size_t>* rows;
    double value;
  };

  /// The lowest and the highest.
  using Range = std::pair<Extreme, Extreme>;

  /// Over all curves at one x, or at every x.
  std::optional<Range> range_of(const Measure& measure, std::optional<double> only_x = std::nullopt) const {
    const auto value_of = [&](std::size_t row) { return table_.measure(row, measure.column); };
    std::vector<Extreme> means;
    for (const SweepLayout::Curve& curve : layout_.curves) {
      const auto [first, end] =
          only_x ? curve.rows.equal_range(*only_x) : std::pair(curve.rows.begin(), curve.rows.end());
      for (auto point = first; point != end; ++point) {
        if (const auto mean = mean_of(point->second, value_of))
          means.push_back({&point->second, mean->value});
      }
    }
    if (means.empty()) return std::nullopt;
    return Range(std::ranges::min(means, {}, &Extreme::value), std::ranges::max(means, {}, &Extreme::value));
  }

  static double spread_of(const std::optional<Range>& range) {
    return range && range->second.value > 0 ? 1 - range->first.value / range->second.value : 0;
  }

  /// Where the curves lie furthest apart or, if they never part, from end to end.
  Range telling_range(const Measure& measure) const {
    const auto width_of = [](const std::optional<Range>& range) {
      return range ? range->second.value - range->first.value : 0;
    };
    std::optional<Range> widest;
    for (const auto& [text, x] : layout_.x.places) {
      if (const auto range = range_of(measure, x); width_of(range) > width_of(widest)) widest = range;
    }
    return spread_of(widest) > kTellingSpread ? *widest : *range_of(measure);
  }

  bool runs(std::string_view command) const {
    const std::string start = fmt::format("nvlsim {} ", command);
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      if (table_.cell(row, "rerun").starts_with(start)) return true;
    }
    return false;
  }

  /// Synthetic traffic lasts as long as it is told to, and in other work the load only repeats the time.
  bool is_worth_a_plot(const Measure& measure) const {
    const std::string_view column = measure.column;
    return spread_of(range_of(measure)) > kLeastSpread &&
           (runs("traffic") ? column != "sim_time_us"
                            : column != "accepted_load" && column != "payload_GBps");
  }

  /// A trace's time says more than its bandwidth.
  const Measure& headline(const std::vector<Measure>& plotted) const {
    const auto time = std::ranges::find(plotted, std::string_view("sim_time_us"), &Measure::column);
    return runs("run") && time != plotted.end() ? *time : plotted[0];
  }

  std::string finding(const Measure& measure) const {
    auto [best, worst] = telling_range(measure);
    if (measure.more_is_better) std::swap(best, worst);
    const auto describe = [&](const Extreme& extreme) {
      const std::size_t row = extreme.rows->front();
      const bool is_time = std::string_view(measure.unit) == "us";
      const std::string figure =
          is_time ? readable_time(std::llround(std::min(extreme.value, 1e12) * kMicrosecond))
                  : std::string(trim(fmt::format("{} {}", rounded(extreme.value), measure.unit)));
      return fmt::format(
          "{} ({})", figure,
          setting_of(table_, row,
                     table_.varied_keys().empty() ? std::vector{layout_.x.name} : table_.varied_keys()));
    };
    const std::string_view x = table_.cell(best.rows->front(), layout_.x.name);
    const bool is_at_one_x =
        layout_.x.places.size() > 1 && x == table_.cell(worst.rows->front(), layout_.x.name);
    return fmt::format(
        "{} {} goes from {} to {}.{}",
        is_at_one_x ? fmt::format("At {} {}, the", layout_.x.name, x.empty() ? "default" : x) : "The",
        measure.name, describe(best), describe(worst), symptom(best, worst));
  }

  /// The first kind of loss that is far commoner at the worst point than at the best.
  std::string symptom(const Extreme& best, const Extreme& worst) const {
    constexpr double kFarCommoner = 4;
    for (const auto& [column, words] : kSymptoms) {
      const auto pace = [&, column = column](const Extreme& extreme) {
        const std::size_t row = extreme.rows->front();
        return table_.measure(row, column).value_or(0) / table_.measure(row, "sim_time_us").value_or(1);
      };
      if (pace(worst) > kFarCommoner * pace(best)) return fmt::format(" At the latter, {}.", words);
    }
    return "";
  }

  void add_measure(const Measure& measure, Section& section) const {
    std::string_view unit = measure.unit;
    double scale = 1;
    const double highest = range_of(measure)->second.value;
    if (unit == "us" && highest >= 3e3)
      std::tie(unit, scale) = highest >= 3e6 ? std::pair("s", 1e6) : std::pair("ms", 1e3);
    if (unit == "bytes") std::tie(unit, scale) = std::pair("KiB", 1024);
    const auto lines_for = [&](const char* column) {
      return lines_of([&](std::size_t row) {
        const std::optional<double> value = table_.measure(row, column);
        return value ? std::optional(*value / scale) : std::nullopt;
      });
    };
    std::vector<Line> lines = lines_for(measure.column);
    // One curve's mean and tail belong together.
    if (layout_.curves.size() == 1 && unit == "ns") {
      if (std::ranges::count(section.figures, "latency_mean_ns", &Figure::id) > 0) return;
      lines.clear();
      for (const auto& [column, label] :
           {std::pair("latency_mean_ns", "mean"), {"latency_p99_ns", "99th percentile"}}) {
        for (const Line& line : lines_for(column)) lines.push_back({label, line.points, line.style});
      }
      return add_plots("latency_mean_ns", "latency", {"latency (ns)", true}, lines, section);
    }
    add_plots(
        measure.column, measure.name,
        {unit.empty() ? measure.name : fmt::format("{} ({})", measure.name, unit), !measure.more_is_better},
        lines, section);
  }

  void add_search(StudyReport& report) const {
    const auto found_in = [&](std::size_t row) { return magnitude_of(table_.cell(row, layout_.searched)); };
    std::map<double, std::size_t> found;
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      if (const std::optional<double> value = found_in(row)) found.emplace(*value, row);
    }
    if (found.empty()) {
      report.finding = fmt::format("No value of {} that can be plotted met the target.", layout_.searched);
      return;
    }
    Axis axis{layout_.searched, true};
    for (const auto& [value, row] : found)
      axis.ticks.push_back({value, std::string(table_.cell(row, layout_.searched))});
    add_plots("search", fmt::format("the {} that meets the target", layout_.searched), axis,
              lines_of(found_in), report.section);
    report.finding = fmt::format("The target is met from {} to {}.",
                                 setting_of(table_, found.begin()->second, table_.varied_keys()),
                                 setting_of(table_, found.rbegin()->second, table_.varied_keys()));
  }

  /// A logarithmic `y` stays so only if the values lie far apart.
  void add_plots(const char* id, std::string name, Axis y, const std::vector<Line>& lines,
                 Section& section) const {
    std::set<double> values;
    bool has_intervals = false;
    for (const Line& line : lines) {
      for (const Point& point : line.points) {
        values.insert(point.y);
        has_intervals |= point.interval.has_value();
      }
    }
    if (values.empty()) return;
    y.logarithmic &=
        layout_.x.is_numeric && *values.begin() > 0 && *values.rbegin() >= kWideMeasures * *values.begin();
    name[0] = static_cast<char>(std::toupper(name[0]));
    const std::size_t shown = std::min(lines.size(), kLinesInAPlot * kMostPlotsOfAMeasure);
    for (std::size_t first = 0; first < shown; first += kLinesInAPlot) {
      const std::span<const Line> own =
          std::span(lines).subspan(first, std::min(kLinesInAPlot, shown - first));
      std::string caption = has_intervals ? "Means over the seeds, with 95% intervals. " : "";
      if (lines.size() > own.size())
        caption += fmt::format("Curves {} to {} of {}.", first + 1, first + own.size(), lines.size());
      section.figures.push_back({id, fmt::format("{} against {}", name, layout_.x.name), caption,
                                 Plot{layout_.x.axis(),
                                      y,
                                      {own.begin(), own.end()},
                                      {},
                                      layout_.curves.size() > 1 ? join(layout_.curve_keys, ", ") : ""}});
    }
  }

  void add_failures(StudyReport& report) const {
    constexpr std::size_t kMostFailures = 12;
    Table table{{"Point", "Status", "Reason"}};
    for (std::size_t row = 0; row < table_.rows() && table.rows.size() < kMostFailures; ++row) {
      if (table_.cell(row, "status") != "completed")
        table.rows.push_back({setting_of(table_, row, table_.varied_keys()) +
                                  fmt::format(", seed {}", table_.cell(row, "seed")),
                              std::string(table_.cell(row, "status")),
                              std::string(table_.cell(row, "reason"))});
    }
    const std::string count = fmt::format("{} of {} did not complete", table_.rows() - layout_.completed,
                                          counted(table_.rows(), "point"));
    report.section.figures.push_back(
        {"failures", "Points that are left out of the plots", count + ".", std::move(table)});
    report.finding += fmt::format("{}{}.", report.finding.empty() ? "" : " ", count);
  }

  const StudyTable& table_;
  SweepLayout layout_;
};

}  // namespace

StudyReport sweep_report(const StudyTable& table) { return Sweep(table).report(); }

}  // namespace nvlsim::report
