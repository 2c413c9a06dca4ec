#include "nvlsim/data/faults/heat.h"

#include <cmath>
#include <numbers>
#include <utility>

namespace nvlsim {
namespace {

/// Margins move in steps, so that a large fabric has few different error rates to work out.
constexpr double kStepsPerDb = 10;
constexpr int kLooksPerTimeConstant = 16;
constexpr double kSettledWithinCelsius = 0.05;

double standard_normal(Random& random) {
  const double radius = std::sqrt(-2 * std::log(random.uniform()));
  return radius * std::cos(2 * std::numbers::pi * random.uniform());
}

}  // namespace

LaneHeat::LaneHeat(const Parameters& parameters, const LinkParameters& link, std::vector<Fitting> fittings,
                   Random random)
    : heat_(&parameters.heat),
      budget_(parameters, link),
      interval_(std::max(heat_->time_constant / kLooksPerTimeConstant, link.latency)),
      fittings_(std::move(fittings)),
      offsets_db_(link.lanes),
      margins_db_(link.lanes, std::nan("")) {
  for (double& offset : offsets_db_) offset = heat_->spread_db * standard_normal(random);
  reading_.celsius = steady_celsius(fittings_.front(), 0);
  take_reading();
}

Time LaneHeat::on_load_change(Time due, Time now) {
  if (due <= now + interval_) return due;
  followed_until_ = now;
  return now + interval_;
}

bool LaneHeat::follow(double busy_ps, Time now) {
  load_ = std::min(1.0, busy_ps / static_cast<double>(std::max<Time>(1, now - followed_until_)));
  for (;; ++fitting_) {
    const Time until = std::min(now, next_fitting());
    const double steady = steady_celsius(fittings_[fitting_], load_);
    const double time_constants =
        in_units(until - std::exchange(followed_until_, until), heat_->time_constant);
    reading_.celsius = steady + (reading_.celsius - steady) * std::exp(-time_constants);
    if (next_fitting() > now) return take_reading();
  }
}

Time LaneHeat::next_due() const {
  const bool settled =
      std::abs(reading_.celsius - steady_celsius(fittings_[fitting_], load_)) < kSettledWithinCelsius;
  return std::min(next_fitting(), settled ? kNever : followed_until_ + interval_);
}

double LaneHeat::worst_ber() const {
  double hottest = 0;
  for (const Fitting& fitting : fittings_) hottest = std::max(hottest, steady_celsius(fitting, 1));
  double least_db = reading_.margin_db;
  for (const Fitting& fitting : fittings_) {
    for (int lane = 0; lane < std::ssize(offsets_db_); ++lane)
      least_db = std::min(least_db, margin_db(fitting, lane, hottest));
  }
  return budget_.ber_at(least_db);
}

double LaneHeat::steady_celsius(const Fitting& fitting, double load) const {
  return fitting.coolant_c + (heat_->idle_rise_c + load * heat_->load_rise_c) / fitting.efficiency;
}

double LaneHeat::margin_db(const Fitting& fitting, int lane, double celsius) const {
  const double warming = celsius - kReferenceCelsius;
  const double gap_db_per_mm = std::max(0.0, heat_->gap_db_per_mm + heat_->gap_db_per_mm_c * warming);
  const ChannelBudget budget = fitting.cable_m > 0 ? budget_.with_length(fitting.cable_m) : budget_;
  const double margin = budget.margin_db(celsius) + offsets_db_[lane] - gap_db_per_mm * fitting.gap_mm[lane];
  return std::round(margin * kStepsPerDb) / kStepsPerDb;
}

Time LaneHeat::next_fitting() const {
  return fitting_ + 1 < fittings_.size() ? later_by(start_, fittings_[fitting_ + 1].from) : kNever;
}

bool LaneHeat::take_reading() {
  bool changed = false;
  for (int lane = 0; lane < std::ssize(offsets_db_); ++lane) {
    const double margin = margin_db(fittings_[fitting_], lane, reading_.celsius);
    if (margin == std::exchange(margins_db_[lane], margin)) continue;
    reading_.bers[lane] = std::max(0.0, budget_.ber_at(margin) - budget_.ber());
    changed = true;
  }
  reading_.margin_db = std::ranges::min(margins_db_);
  return changed;
}

}  // namespace nvlsim
