#include <algorithm>
#include <map>
#include <set>

#include "nvlsim/core/input_error.h"
#include "nvlsim/core/text.h"
#include "nvlsim/core/units.h"
#include "nvlsim/report/sections.h"
#include "nvlsim/report/wording.h"
#include "nvlsim/study/statistics.h"

namespace nvlsim::report {
namespace {

/// A key with more values than this was drawn at random, and makes no curves of its own.
constexpr std::size_t kMostCurveValues = 12;
constexpr std::size_t kMostTicks = 24;
constexpr std::size_t kLinesInAPlot = 7;
constexpr std::size_t kMostPlotsOfAMeasure = 4;
/// Values that span this factor get a logarithmic axis.
constexpr double kWideSettings = 12;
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
constexpr std::array kMeasures{Measure{"slowdown", "slowdown", "times the healthy run"},
                               Measure{"busbw_GBps", "bus bandwidth", "GB/s", true},
                               Measure{"sim_time_us", "time", "us"},
                               Measure{"exposed_communication_us", "exposed communication", "us"},
                               Measure{"accepted_load", "accepted load", "of the flit rate", true},
                               Measure{"latency_mean_ns", "mean latency", "ns"},
                               Measure{"latency_p99_ns", "99th percentile of latency", "ns"},
                               Measure{"replayed_flits_tx", "number of flits sent again", ""}};

struct Symptom {
  const char* column;
  const char* words;
};
constexpr std::array kSymptoms{Symptom{"replayed_flits_tx", "errors made links send flits again"},
                               Symptom{"arbitration_stall_ps", "packets waited for a switch's arbiter"},
                               Symptom{"replay_stall_ps", "ports waited with their replay buffers full"},
                               Symptom{"credit_stall_ps", "ports waited for credits"}};

std::optional<double> magnitude_of(std::string_view text) {
  for (const auto parse : {+[](std::string_view typed) { return parse_number(typed); },
                           +[](std::string_view typed) { return in_units(parse_time(typed), kNanosecond); },
                           +[](std::string_view typed) { return static_cast<double>(parse_size(typed)); }}) {
    try {
      return parse(text);
    } catch (const InputError&) {
      continue;
    }
  }
  return std::nullopt;
}

/// One varied key, and where each of its values lies on an axis.
struct Key {
  Key(const StudyTable& table, std::string key) : name(std::move(key)) {
    for (std::size_t row = 0; row < table.rows(); ++row)
      places.try_emplace(table.cell(row, name), static_cast<double>(places.size()));
    is_numeric =
        std::ranges::all_of(places, [](const auto& place) { return magnitude_of(place.first).has_value(); });
    if (!is_numeric) return;
    for (auto& [text, place] : places) place = *magnitude_of(text);
  }

  Axis axis() const {
    Axis axis{name};
    for (const auto& [text, place] : places)
      axis.ticks.push_back({place, text.empty() ? "default" : std::string(text)});
    std::ranges::sort(axis.ticks, {}, &Tick::value);
    axis.logarithmic = is_numeric && axis.ticks[0].value > 0 &&
                       axis.ticks.back().value >= kWideSettings * axis.ticks[0].value;
    // Of very many values, round numbers show plain ones best, and a few of themselves those with a unit.
    if (is_numeric && axis.ticks.size() > kMostTicks &&
        std::isdigit(static_cast<unsigned char>(axis.ticks.back().label.back())) != 0)
      axis.ticks.clear();
    return axis;
  }

  std::string name;
  std::map<std::string_view, double> places;
  bool is_numeric;
};

class Sweep {
 public:
  explicit Sweep(const StudyTable& table) : table_(table), x_(table, "seed") {
    std::vector<Key> keys;
    for (const std::string& name : table.varied_keys()) keys.emplace_back(table, name);
    if (table.has("target_met") && !keys.empty()) {
      searched_ = keys.back().name;
      keys.pop_back();
    }
    const auto fitness = [](const Key& key) {
      return std::tuple(key.places.size() > 1, key.is_numeric, key.places.size());
    };
    if (!keys.empty()) x_ = *std::ranges::max_element(keys, {}, fitness);
    for (const Key& key : keys) {
      if (follows_x(key)) continue;
      if (key.places.size() <= kMostCurveValues) curve_keys_.push_back(key.name);
      is_scattered_ |= key.places.size() > kMostCurveValues;
    }
    for (std::size_t row = 0; row < table.rows(); ++row) {
      if (table.cell(row, "status") != "completed") continue;
      const std::string label = setting_of(row, curve_keys_);
      auto curve = std::ranges::find(curves_, label, &Curve::label);
      if (curve == curves_.end()) curve = curves_.insert(curve, {label});
      curve->rows[x_.places.at(table.cell(row, x_.name))].push_back(row);
      ++completed_;
    }
  }

  StudyReport report() const {
    StudyReport report{.section = {fmt::format("a sweep of {}", counted(table_.rows(), "point"))}};
    if (!searched_.empty()) add_search(report);
    std::vector<Measure> varying;
    std::ranges::copy_if(kMeasures, std::back_inserter(varying),
                         [&](const Measure& measure) { return is_worth_a_plot(measure); });
    for (const Measure& measure : varying) add_measure(measure, report.section);
    if (report.finding.empty() && completed_ > 0)
      report.finding =
          varying.empty() ? "Nothing that was varied changed the outcome." : finding(headline(varying));
    if (completed_ < table_.rows()) add_failures(report);
    return report;
  }

 private:
  struct Curve {
    std::string label;
    std::map<double, std::vector<std::size_t>> rows;  // by x; those at one x are repeats
  };

  /// Listed points can move several keys in step, such as a system with its number of GPUs.
  bool follows_x(const Key& key) const {
    std::map<std::string_view, std::string_view> values;
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      const std::string_view value = table_.cell(row, key.name);
      if (values.try_emplace(table_.cell(row, x_.name), value).first->second != value) return false;
    }
    return key.name == x_.name || key.places.size() <= kMostCurveValues;
  }

  std::string setting_of(std::size_t row, const std::vector<std::string>& keys) const {
    std::vector<std::string> values;
    for (const std::string& key : keys) {
      if (!table_.cell(row, key).empty()) values.push_back(fmt::format("{} {}", key, table_.cell(row, key)));
    }
    return join(values, ", ");
  }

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
    for (const Curve& curve : curves_) {
      Line line{curve.label,
                {},
                !x_.is_numeric  ? LineStyle::Bars
                : is_scattered_ ? LineStyle::Dots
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
    for (const Curve& curve : curves_) {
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
    for (const auto& [text, x] : x_.places) {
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
    return spread_of(range_of(measure)) > kLeastSpread &&
           measure.column != std::string_view(runs("traffic") ? "sim_time_us" : "accepted_load");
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
          setting_of(row, table_.varied_keys().empty() ? std::vector{x_.name} : table_.varied_keys()));
    };
    return fmt::format("The {} goes from {} to {}.{}", measure.name, describe(best), describe(worst),
                       symptom(best, worst));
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
    const auto value_of = [&](std::size_t row) {
      const std::optional<double> value = table_.measure(row, measure.column);
      return value ? std::optional(*value / scale) : std::nullopt;
    };
    add_plots(
        measure.column, measure.name,
        {unit.empty() ? measure.name : fmt::format("{} ({})", measure.name, unit), !measure.more_is_better},
        lines_of(value_of), section);
  }

  void add_search(StudyReport& report) const {
    const auto found_in = [&](std::size_t row) { return magnitude_of(table_.cell(row, searched_)); };
    std::map<double, std::size_t> found;
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      if (const std::optional<double> value = found_in(row)) found.emplace(*value, row);
    }
    if (found.empty()) {
      report.finding = fmt::format("No value of {} that can be plotted met the target.", searched_);
      return;
    }
    Axis axis{searched_, true};
    for (const auto& [value, row] : found)
      axis.ticks.push_back({value, std::string(table_.cell(row, searched_))});
    add_plots("search", fmt::format("the {} that meets the target", searched_), axis, lines_of(found_in),
              report.section);
    report.finding = fmt::format("The target is met from {} to {}.",
                                 setting_of(found.begin()->second, table_.varied_keys()),
                                 setting_of(found.rbegin()->second, table_.varied_keys()));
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
        x_.is_numeric && *values.begin() > 0 && *values.rbegin() >= kWideMeasures * *values.begin();
    name[0] = static_cast<char>(std::toupper(name[0]));
    const std::size_t shown = std::min(lines.size(), kLinesInAPlot * kMostPlotsOfAMeasure);
    for (std::size_t first = 0; first < shown; first += kLinesInAPlot) {
      const std::span<const Line> own =
          std::span(lines).subspan(first, std::min(kLinesInAPlot, shown - first));
      std::string caption = has_intervals ? "Means over the seeds, with 95% intervals. " : "";
      if (lines.size() > own.size())
        caption += fmt::format("Curves {} to {} of {}.", first + 1, first + own.size(), lines.size());
      section.figures.push_back({id, fmt::format("{} against {}", name, x_.name), caption,
                                 Plot{x_.axis(), y, {own.begin(), own.end()}}});
    }
  }

  void add_failures(StudyReport& report) const {
    constexpr std::size_t kMostFailures = 12;
    Table table{{"Point", "Status", "Reason"}};
    for (std::size_t row = 0; row < table_.rows() && table.rows.size() < kMostFailures; ++row) {
      if (table_.cell(row, "status") != "completed")
        table.rows.push_back(
            {setting_of(row, table_.varied_keys()) + fmt::format(", seed {}", table_.cell(row, "seed")),
             std::string(table_.cell(row, "status")), std::string(table_.cell(row, "reason"))});
    }
    const std::string count =
        fmt::format("{} of {} did not complete", table_.rows() - completed_, counted(table_.rows(), "point"));
    report.section.figures.push_back(
        {"failures", "Points that are left out of the plots", count + ".", std::move(table)});
    report.finding += fmt::format("{}{}.", report.finding.empty() ? "" : " ", count);
  }

  const StudyTable& table_;
  Key x_;
  std::string searched_;  // the key whose value a search has found
  std::vector<std::string> curve_keys_;
  bool is_scattered_ = false;
  std::vector<Curve> curves_;
  std::size_t completed_ = 0;
};

}  // namespace

StudyReport sweep_report(const StudyTable& table) { return Sweep(table).report(); }

}  // namespace nvlsim::report
