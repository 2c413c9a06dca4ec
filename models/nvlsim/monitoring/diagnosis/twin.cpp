#include "nvlsim/monitoring/diagnosis/twin.h"

#include <cmath>
#include <set>

#include "nvlsim/base/core/toml_file.h"
#include "nvlsim/engine/simulation/level_choice.h"
#include "nvlsim/engine/simulation/reruns.h"
#include "nvlsim/monitoring/diagnosis/port_signs.h"

namespace nvlsim {
namespace {

/// Two counts agree within this share, on top of chance.
constexpr double kTolerance = 0.3;

bool comes_and_goes(const Fault& fault) { return fault.duration != kNever; }

/// A simulated machine's counters, for a longer time than it has run.
class TwinRun {
 public:
  TwinRun(const Scenario& scenario, double scale)
      : result_(simulate(scenario)),
        host_(result_),
        snapshot_(host_.snapshot(host_.last_reading())),
        scale_(scale) {}

  const LinkReading* link(PortName port) const { return snapshot_.link(port); }
  double value(PortName place, CounterSlot slot) const {
    const DeviceReading* device = snapshot_.device(place);
    if (device == nullptr) return 0;
    double sum = 0;
    for (const auto& [number, each] : device->links) {
      if (place.is_whole_device() || number == place.link)
        sum += static_cast<double>(value_of(each.values, slot).value_or(0));
    }
    return sum * scale_;
  }

 private:
  Result result_;
  Host host_;
  Snapshot snapshot_;
  double scale_;
};

class TwinComparison {
 public:
  TwinComparison(const Evidence& evidence, Scenario twin)
      : evidence_(evidence),
        twin_(std::move(twin)),
        signs_(signs_by_port(evidence)),
        span_(counted_time(evidence)) {
    outlast_dead_links(twin_.system);
    twin_.system.parameters.values().heat.load_rise_c = 0;
    Time duration = span_;
    for (const Fault& fault : twin_.faults)
      duration = std::min(duration, fault.every == kNever ? kNever : fault.recurs_until);
    Scenario idle = twin_;
    idle.work = SyntheticTraffic{.pattern = "idle", .duration = duration};
    idle_.emplace(idle, in_units(span_, duration));
  }

  std::vector<TwinCheck::Reading> readings() {
    evidence_.now.for_each_link([&](PortName port, const LinkReading& link) { compare_state(port, link); });
    for (const Observation& seen : evidence_.observations()) compare_count(seen);
    return std::move(readings_);
  }

 private:
  void compare_state(PortName port, const LinkReading& link) {
    const LinkReading* own = idle_->link(evidence_.in_system(port));
    if (link.status == LinkStatus::NotShown || own == nullptr || !own->peer) return;
    const auto text = [&](const LinkReading& each) {
      return each.is_inactive() ? "down"
             : evidence_.rate_share(each) < kLeastRateShare
                 ? fmt::format("at {:.0f}% of its rate", 100 * evidence_.rate_share(each))
                 : "up";
    };
    if (text(link) == "up" && text(*own) == "up") return;
    impaired_.insert({port, *own->peer});
    readings_.push_back({port.text(), "state", text(link), text(*own), text(link) == text(*own)});
  }

  /// Resends need traffic, so a second run keeps the link full for as long as it was sending.
  std::optional<double> under_load(const Observation& seen) {
    const std::optional<double> share = signs_.at(seen.place).sending_share(twin_.parameters().link);
    if (!share) return std::nullopt;
    if (!loaded_) {
      constexpr Time kLongestLoad = kHour;
      Scenario soak = twin_;
      const Time duration =
          std::clamp<Time>(std::llround(*share * static_cast<double>(span_)), kMicrosecond, kLongestLoad);
      soak.work = Soak{duration};
      soak.fidelity = Fidelity::Flow;
      loaded_.emplace(soak, in_units(span_, duration));
    }
    return loaded_->value(evidence_.in_system(seen.place), seen.slot) * *share;
  }

  void compare_count(const Observation& seen) {
    const Counter& row = counter(seen.slot.id);
    // The twin's link is down or narrow from the start, and so has none of the errors that brought that
    // about.
    if (row.symptom == Symptom::None || row.symptom == Symptom::FollowOn || row.is_ber() ||
        impaired_.contains(seen.place) || seen.slot == CounterSlot{CounterId::FecBin, 0})
      return;
    const auto count = static_cast<double>(seen.is_stuck ? seen.value : seen.growth());
    double own = idle_->value(evidence_.in_system(seen.place), seen.slot);
    if (count > own && (row.symptom == Symptom::Resend || row.symptom == Symptom::Recovery)) {
      const std::optional<double> loaded = under_load(seen);
      if (!loaded && row.symptom == Symptom::Resend) return;
      own = std::max(own, loaded.value_or(0));
    }
    const LinkParameters& link = twin_.parameters().link;
    const double background =
        kHighestBackgroundBer * link.lanes * link.lane_rate_gbps * in_units(span_, kNanosecond);
    const bool is_single = row.form != CounterForm::ByBin || seen.slot.element == 1;
    if (std::max(count, own) <=
        (row.symptom == Symptom::Corrected && is_single ? std::max(background, 3.0) : 0))
      return;
    // Resent codewords come in runs.
    const double run = row.id == CounterId::PlrRetryBlocks ? resends_per_retry(link) : 1;
    const double leeway = kTolerance * std::max(count, own) +
                          (row.symptom == Symptom::Recovery ? 1 : 4) * std::sqrt(run * (count + own));
    readings_.push_back({seen.place.text(), slot_name(seen.slot), count, own,
                         std::abs(count - own) <= leeway || (seen.is_stuck && own > count)});
  }

  const Evidence& evidence_;
  Scenario twin_;
  std::map<PortName, PortSigns> signs_;
  Time span_;
  std::optional<TwinRun> idle_;
  std::optional<TwinRun> loaded_;
  std::set<PortName> impaired_;
  std::vector<TwinCheck::Reading> readings_;
};

/// Faults that come and go are met as often as they were seen, by a job that never stops for a checkpoint.
TwinCheck::JobCost cost_to(const CollectiveWork& job, Scenario twin, Time span) {
  constexpr Time kFewestSteps = 1000;
  twin.work = job;
  if (std::ranges::any_of(twin.faults, comes_and_goes)) {
    Scenario sound{.system = twin.system, .work = job};
    choose_level(sound);
    const Time step_time = simulate(sound).sim_time;
    if (step_time < span / kFewestSteps) {
      twin.system.parameters.values().job.checkpoint_interval = 0;
      twin.work = LongJob{job, span};
    }
  }
  choose_level(twin);
  Result result = simulate(twin);
  if (result.job && result.job->restarts > 0)
    return {std::ranges::find(result.events, "job_failed", &Event::kind)->detail};
  if (!result.failure) add_slowdown(twin, result, {});
  return {result.failure, result.slowdown ? std::optional(result.slowdown->ratio) : std::nullopt};
}

}  // namespace

void check_twin(const Evidence& evidence, const System& system, const std::optional<CollectiveWork>& job,
                Diagnosis& diagnosis) {
  if (diagnosis.fault_file.empty()) return;
  Scenario twin{.system = system};
  TwinCheck check{system.name};
  try {
    twin.faults =
        read_faults(parse_toml(diagnosis.fault_file, "the fault file"), system.topology, twin.parameters());
    check.readings = TwinComparison(evidence, twin).readings();
  } catch (const InputError& error) {
    return diagnosis.notes.push_back(
        fmt::format("the twin could not be run on {}: {}", system.name, error.what()));
  }
  if (job) check.job = cost_to(*job, std::move(twin), counted_time(evidence));
  diagnosis.twin = std::move(check);
}

}  // namespace nvlsim
