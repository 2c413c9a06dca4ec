#include "nvlsim/tools/validation/fit.h"

#include <cminpack.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "nvlsim/base/core/random.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/tools/validation/error_tables.h"

namespace nvlsim {
namespace {

/// How far off a reading may be and still count as noise, as a logarithm. Beyond that it pulls no harder.
constexpr double kPlateauSpread = 0.01;
constexpr double kLargeSpread = 0.02;
constexpr double kTwoWaySpread = 0.05;
constexpr double kSmallSpread = 0.1;
constexpr std::int64_t kPlateauBytes = std::int64_t{8} << 30;
/// Nor may one collective of one system be given up for the others: its median from kLargeBytes up counts
/// too.
constexpr double kTolerableMedian = 0.035;
constexpr double kMedianSpread = 0.002;
/// A weak pull towards the starting value settles what the readings leave open.
constexpr double kPriorSpread = 1.5;
/// A parameter is kept if going back to its starting value would cost at least this.
constexpr double kLeastGain = 0.5;

constexpr double kKibibyte = 1024;
constexpr int kAllDigits = 7;
constexpr int kSavedDigits = 3;

enum class Unit : std::uint8_t { Microseconds, GbytesPerS, Kibibytes, Share, Count, Flag };

struct Knob {
  const char* key;
  Unit unit;
  double least;
  double most;
  double start = 0;
  double value = 0;

  bool is_continuous() const { return unit < Unit::Count; }

  std::string text(int digits) const {
    if (unit == Unit::Flag) return value > 1 ? "true" : "false";
    const double rounded = parse_number(fmt::format("{:.{}g}", value, digits));
    if (unit == Unit::Kibibytes) return exact_size(std::llround(rounded * kKibibyte));
    return unit == Unit::Microseconds ? exact_time(std::llround(rounded * kMicrosecond))
                                      : fmt::format("{}", rounded);
  }
  void start_from(const std::vector<ParameterRecord>& records) {
    const std::string text = to_text(std::ranges::find(records, key, &ParameterRecord::key)->value);
    switch (unit) {
      case Unit::Flag: start = text == "true" ? 2 : 1; break;
      case Unit::Microseconds: start = in_units(parse_time(text), kMicrosecond); break;
      case Unit::Kibibytes: start = static_cast<double>(parse_size(text)) / kKibibyte; break;
      default: start = parse_number(text);
    }
    value = start = std::clamp(start, least, most);
  }
};

std::vector<Knob> knobs_for(FitScope scope, std::span<const Experiment> experiments) {
  using enum Unit;
  if (scope == FitScope::Sends)
    return {{"nccl.p2p.send_GBps", GbytesPerS, 5, 2000}, {"nccl.p2p.copy_GBps", GbytesPerS, 5, 4000}};
  if (scope == FitScope::Inference) {
    return {
        {"inference.launch_time", Microseconds, 0.2, 20},  {"inference.peer_time", Microseconds, 0.005, 1},
        {"inference.fence_time", Microseconds, 0.1, 30},   {"inference.read_GBps", GbytesPerS, 100, 2000},
        {"inference.multimem_GBps", GbytesPerS, 20, 2000}, {"inference.memory_GBps", GbytesPerS, 600, 8000}};
  }
  if (scope == FitScope::Experts) {
    return {{"experts.launch_time", Microseconds, 1, 50},
            {"experts.send_GBps", GbytesPerS, 20, 2000},
            {"experts.peer_GBps", GbytesPerS, 20, 2000},
            {"experts.sum_GBps", GbytesPerS, 200, 8000}};
  }
  std::vector<Knob> knobs{
      {"nccl.call_time", Microseconds, 0.5, 100},        {"nccl.peer_call_time", Microseconds, 0.01, 5},
      {"nccl.channel_GBps", GbytesPerS, 2, 40},          {"nccl.simple.step_time", Microseconds, 0.5, 30},
      {"nccl.simple.fence_time", Microseconds, 0.1, 30}, {"nccl.ll128.step_time", Microseconds, 0.1, 4},
      {"nccl.ll.step_time", Microseconds, 0.01, 4},      {"nccl.ll.channel_GBps", GbytesPerS, 1, 20},
      {"nccl.nvls.GBps", GbytesPerS, 20, 2000},          {"nccl.nvls.step_time", Microseconds, 0.1, 30},
      {"nccl.nvls.chunk_time", Microseconds, 0.01, 10},  {"nccl.p2p.step_time", Microseconds, 0.5, 30},
      {"nccl.p2p.send_GBps", GbytesPerS, 5, 2000},       {"nccl.p2p.copy_GBps", GbytesPerS, 5, 4000}};
  // Where one thread drives all GPUs, its calls hide the launch.
  if (std::ranges::any_of(experiments,
                          [](const Experiment& each) { return !each.copy && each.launch == Launch::PerGpu; }))
    knobs.insert(knobs.begin(), {{"nccl.launch_time", Microseconds, 1, 100},
                                 {"nccl.channel_skew_time", Microseconds, 0.01, 10}});
  if (scope == FitScope::Machine) return knobs;
  knobs.push_back({"nccl.ll128.share", Share, 0.2, 0.9375});
  knobs.insert(knobs.begin(), {"gpu.copy_GBps", GbytesPerS, 5, 2000});
  const auto any_copy = [&](auto matches) {
    return std::ranges::any_of(experiments,
                               [&](const Experiment& each) { return each.copy && matches(*each.copy); });
  };
  // The slice shows only in how two GPUs and many differ.
  const auto has_gpus = [&](bool many) {
    return std::ranges::any_of(experiments,
                               [&](const Experiment& each) { return !each.copy && (each.gpus > 2) == many; });
  };
  if (has_gpus(false) && has_gpus(true))
    knobs.insert(knobs.begin(), {"nccl.simple.slice_bytes", Kibibytes, 128, 2000});
  if (any_copy([](const CopyMeasurement& copy) { return copy.links > 0; }))
    knobs.insert(knobs.begin(),
                 {{"gpu.kernel_byte_enables", Flag, 1, 2}, {"gpu.writes_per_response", Count, 1, 16}});
  // Only a latency test can tell these from the step times and the rates.
  for (const auto& [engine, knob] :
       {std::pair(CopyEngine::Ce, Knob{"gpu.copy_start_time", Microseconds, 0.1, 20}),
        {CopyEngine::Sm, {"gpu.latency", Microseconds, 0.05, 2}}}) {
    if (any_copy([engine = engine](const CopyMeasurement& copy) {
          return copy.benchmark.test == CopyTest::Latency && copy.benchmark.engine == engine;
        }))
      knobs.insert(knobs.begin(), knob);
  }
  return knobs;
}

double spread_of(const Experiment& experiment, const Reading& reading) {
  if (experiment.copy) {
    const auto [test, engine, bytes] = experiment.copy->benchmark;
    // A remote load's latency is the only evidence for a parameter that the collectives would otherwise bend.
    if (test == CopyTest::Latency) return engine == CopyEngine::Sm ? kPlateauSpread : kSmallSpread;
    return test == CopyTest::Bidir ? kTwoWaySpread : kPlateauSpread;
  }
  if (reading.size_bytes >= kPlateauBytes) return kPlateauSpread;
  return reading.size_bytes >= kLargeBytes ? kLargeSpread : kSmallSpread;
}

/// Its square grows as the square of `z` up to 1, and only in proportion beyond.
double tamed(double z) { return std::copysign(std::sqrt(2 * std::hypot(1, z) - 2), z); }

class Fitter {
 public:
  Fitter(std::span<Experiment> experiments, FitScope scope, Assignments given)
      : experiments_(experiments), given_(std::move(given)), knobs_(knobs_for(scope, experiments)) {
    predictors_.reserve(experiments.size());
    for (Experiment& experiment : experiments) predictors_.emplace_back(experiment);
    const std::vector<ParameterRecord> records =
        (scope == FitScope::Machine ? predictors_.at(0).system().parameters : ParameterSet()).records();
    for (Knob& knob : knobs_) {
      knob.start_from(records);
      if (knob.is_continuous()) continuous_.push_back(&knob);
    }
    for (Knob& knob : knobs_) {
      if (knob.unit == Unit::Flag) settle_by_kernel_copies(knob);
    }
  }

  /// The cost has kinks, where one limit takes over from another, and so several valleys. Each round starts
  /// from the best so far, with the times shaken.
  void search(int rounds) {
    constexpr double kMostShake = 3;
    Random random(1, "fit");
    std::vector<double> best = values();
    double best_cost = std::numeric_limits<double>::infinity();
    for (int round = 0; round < rounds; ++round) {
      try_each_choice(0);
      for (Knob* knob : continuous_) {
        if (round > 1 && knob->unit != Unit::GbytesPerS)
          knob->value = std::clamp(knob->value * std::pow(kMostShake, 2 * random.uniform() - 1), knob->least,
                                   knob->most);
      }
      make_rates_bind();
      descend();
      if (const double found = cost(); found < best_cost)
        std::tie(best, best_cost) = std::pair(values(), found);
      take(best);
    }
  }

  Fit conclude() {
    double present = cost();
    for (Knob& knob : knobs_) {
      const double fitted = std::exchange(knob.value, knob.start);
      if (const double without = cost(); without < present + kLeastGain) {
        present = without;
      } else {
        knob.value = fitted;
      }
    }
    for (Predictor& predictor : predictors_) predictor.predict(Fidelity::Flow, assignments(kSavedDigits));
    Fit found;
    for (const Knob& knob : knobs_) {
      found.all.emplace_back(knob.key, knob.text(kSavedDigits));
      if (knob.value != knob.start) found.moved.push_back(found.all.back());
    }
    return found;
  }

 private:
  std::vector<double> values() const {
    std::vector<double> all(knobs_.size());
    std::ranges::transform(knobs_, all.begin(), &Knob::value);
    return all;
  }
  void take(const std::vector<double>& all) {
    for (std::size_t n = 0; n < all.size(); ++n) knobs_[n].value = all[n];
  }

  /// Where there are any, they show a kernel's headers best, as NCCL reads on some GPUs and writes on others.
  void settle_by_kernel_copies(Knob& flag) {
    const auto error_with = [&](double value) {
      flag.value = value;
      double sum = 0;
      for (Predictor& predictor : predictors_) {
        const std::optional<CopyMeasurement>& copy = predictor.experiment().copy;
        if (!copy || copy->benchmark.engine != CopyEngine::Sm || copy->benchmark.test == CopyTest::Latency)
          continue;
        predictor.predict(Fidelity::Flow, assignments(kAllDigits));
        sum += std::abs(predictor.experiment().readings[0].error());
      }
      return sum;
    };
    const double gain = error_with(flag.least) - error_with(flag.most);
    if (gain != 0) flag.value = flag.least = flag.most = gain > 0 ? flag.most : flag.least;
  }

  /// A flag or a count has no slope to follow. Leaves the best combination of those from `first` on.
  double try_each_choice(std::size_t first) {
    const auto knob = std::find_if_not(knobs_.begin() + static_cast<int>(first), knobs_.end(),
                                       std::mem_fn(&Knob::is_continuous));
    if (knob == knobs_.end()) return cost();
    std::vector<double> best;
    double best_cost = std::numeric_limits<double>::infinity();
    for (int choice = static_cast<int>(knob->least); choice <= knob->most; choice *= 2) {
      knob->value = choice;
      const double found = try_each_choice(knob - knobs_.begin() + 1);
      if (found < best_cost) std::tie(best, best_cost) = std::pair(values(), found);
    }
    take(best);
    return best_cost;
  }

  /// Nor has a rate that limits nothing, so each is lowered until it moves a reading.
  void make_rates_bind() {
    constexpr double kStep = 0.97;
    const std::vector<double> before = reading_residuals();
    const auto moves_a_reading = [&] {
      return !std::ranges::equal(before, reading_residuals(),
                                 [](double a, double b) { return std::abs(a - b) < 0.3; });
    };
    std::vector<std::pair<Knob*, double>> binding;
    for (Knob* knob : continuous_) {
      if (knob->unit != Unit::GbytesPerS) continue;
      const double present = knob->value;
      double low = knob->least;
      for (double high = present; low < kStep * high;) {
        knob->value = std::sqrt(low * high);
        (moves_a_reading() ? low : high) = knob->value;
      }
      knob->value = present;
      if (low > knob->least) binding.emplace_back(knob, low);
    }
    for (const auto& [knob, value] : binding) knob->value = value;
  }

  /// Levenberg-Marquardt.
  void descend() {
    constexpr double kTolerance = 1e-4;
    // Differences are taken over about 1% of a value, which steps over the rounding to whole blocks.
    constexpr double kNoise = 1e-6;
    constexpr double kFirstStep = 0.05;
    constexpr int kMostSteps = 30;
    const auto m = static_cast<int>(residuals().size());
    const auto n = static_cast<int>(continuous_.size());
    std::vector<double> x(n);
    std::ranges::transform(continuous_, x.begin(),
                           [](const Knob* knob) { return kOrigin + std::log(knob->value / knob->start); });
    std::vector<double> found(m), scale(n, 1), jacobian(m * n), qtf(n), work(3 * n + m);
    std::vector<int> pivots(n);
    int evaluations = 0;
    lmdif(&Fitter::evaluate, this, m, n, x.data(), found.data(), kTolerance, kTolerance, 0,
          kMostSteps * (n + 1), kNoise, scale.data(), /*mode=*/2, kFirstStep, /*nprint=*/0, &evaluations,
          jacobian.data(), m, pivots.data(), qtf.data(), work.data(), &work[n], &work[2 * n], &work[3 * n]);
    move_to(x.data());
  }

  /// MINPACK's differences are relative, so the logarithms are kept away from zero.
  static constexpr double kOrigin = 10;

  static int evaluate(void* self, int /*m*/, int /*n*/, const double* x, double* found, int /*flag*/) {
    auto& fitter = *static_cast<Fitter*>(self);
    fitter.move_to(x);
    std::ranges::copy(fitter.residuals(), found);
    return 0;
  }

  void move_to(const double* x) {
    for (Knob* knob : continuous_)
      knob->value = std::clamp(knob->start * std::exp(*x++ - kOrigin), knob->least, knob->most);
  }

  Assignments assignments(int digits) const {
    Assignments all = given_;
    for (const Knob& knob : knobs_) all.emplace_back(knob.key, knob.text(digits));
    return all;
  }

  std::vector<double> reading_residuals() {
    std::vector<double> found;
    const Assignments values = assignments(kAllDigits);
    for (Predictor& predictor : predictors_) {
      predictor.predict(Fidelity::Flow, values);
      for (const Reading& reading : predictor.experiment().readings)
        found.push_back(tamed(std::log1p(reading.error()) / spread_of(predictor.experiment(), reading)));
    }
    return found;
  }

  std::vector<double> residuals() {
    std::vector<double> found = reading_residuals();
    for (const ErrorSummary& summary : summarize_errors(experiments_)) {
      if (summary.band->least_bytes == kLargeBytes && summary.readings > 1)
        found.push_back(tamed(std::max(0.0, summary.median_error - kTolerableMedian) / kMedianSpread));
    }
    for (const Knob& knob : knobs_) found.push_back(tamed(std::log(knob.value / knob.start) / kPriorSpread));
    return found;
  }

  double cost() {
    const std::vector<double> found = residuals();
    return std::inner_product(found.begin(), found.end(), found.begin(), 0.0);
  }

  std::span<Experiment> experiments_;
  Assignments given_;
  std::vector<Knob> knobs_;
  std::vector<Knob*> continuous_;
  std::vector<Predictor> predictors_;
};

}  // namespace

Fit fit(std::span<Experiment> experiments, FitScope scope, const Assignments& given, int rounds) {
  Fitter fitter(experiments, scope, given);
  fitter.search(rounds);
  return fitter.conclude();
}

Assignments declared_starts(std::span<const Experiment> experiments, FitScope scope) {
  const std::vector<ParameterRecord> records = ParameterSet().records();
  Assignments starts;
  for (Knob& knob : knobs_for(scope, experiments)) {
    knob.start_from(records);
    starts.emplace_back(knob.key, knob.text(kSavedDigits));
  }
  return starts;
}

}  // namespace nvlsim
