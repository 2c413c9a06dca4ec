#include "nvlsim/engine/job/long_job_driver.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

constexpr std::size_t kMostJobEvents = 100'000;
constexpr std::int64_t kRestartsInCircles = 10;
/// Links that return within this share of a step of each other are taken into use together.
constexpr Time kReturnsInStep = 16;

}  // namespace

LongJobDriver::LongJobDriver(const Scenario& scenario, Fabric& fabric, FlowDevice& device, SteadyLoad& load,
                             StepSource step_in)
    : scenario_(scenario),
      topology_(scenario.system.topology),
      job_(scenario.parameters().job),
      duration_(std::get<LongJob>(scenario.work).duration),
      fabric_(fabric),
      manager_(fabric.manager()),
      device_(device),
      load_(load),
      step_in_(std::move(step_in)),
      drain_(scenario),
      healthy_(step_in_({})),
      account_(healthy_.time),
      step_(&healthy_) {
  load.on_change = std::bind_front(&LongJobDriver::on_change, this);
  manager_.supervise(device, std::bind_front(&LongJobDriver::fail, this));
}

void LongJobDriver::start(Time time, const Routes& /*routes*/) {
  start_ = time;
  device_.post(time, 0, [this, obstacle = manager_.obstacle(time)](Time now) {
    load_.look_again();
    phase_ = Phase::Restarting;
    follow_dead_links(now);
    on_answer(obstacle, now);
  });
  device_.post(time + duration_, 0, [this](Time now) { end(now); });
}

// The fabric.

void LongJobDriver::on_change(Time now) {
  if (phase_ == Phase::Booting || phase_ == Phase::Ended) return;
  follow_dead_links(now);
  if (phase_ == Phase::Working) work(now);
  if (phase_ == Phase::Waiting || phase_ == Phase::Admitting) ask_to_start(now);
}

void LongJobDriver::follow_dead_links(Time now) {
  std::erase_if(dead_since_, [&](const auto& dead) {
    if (std::ranges::binary_search(load_.dead_links(), dead.first)) return false;
    drain_.on_return(dead.first, [&](PortId port) { return load_.counts(port, now); });
    returns_until_ = now + std::min(kSecond, healthy_.time / kReturnsInStep);
    return true;
  });
  for (const PortId link : load_.dead_links()) {
    if (!dead_since_.try_emplace(link, now).second || job_.repair_time == 0) continue;
    device_.post(later_by(now, job_.repair_time), 0, [this, link, now](Time then) {
      const auto dead = dead_since_.find(link);
      if (phase_ != Phase::Ended && dead != dead_since_.end() && dead->second == now) replace(link, then);
    });
  }
}

void LongJobDriver::replace(PortId link, Time now) {
  const Time cured_at = now + scenario_.parameters().fabric.control_latency;
  log(cured_at, topology_[link].name, "replaced", "after job.repair_time", cause_on({&link, 1}, now));
  load_.replace(link, cured_at - start_, now);
  manager_.tell_of_replacement(link, now);
}

// Work.

void LongJobDriver::begin_work(Time now) {
  enter(Phase::Working, now);
  stuck_since_ = kNever;
  work(now);
}

void LongJobDriver::work(Time now) {
  settle_account(now);
  // A state is not worth measuring while the job stands still.
  if (load_.silent_ports(*step_).empty()) adopt_state(now);
  if (!step_->failure.empty()) return fail({std::exchange(step_, &healthy_)->failure, slowed_by_}, now);
  if (const std::vector<PortId> ports = load_.poisoning_ports(*step_, now); !ports.empty())
    return fail(setback_on(ports, "poisons the data", now), now);
  if (const std::vector<PortId> silent = load_.silent_ports(*step_); !silent.empty())
    return stand_still(silent, now);

  stuck_since_ = kNever;
  step_time_ = step_->time;
  load_.run(*step_, now);
  note_stretch(now);
  const Time checkpoint = later_by(start_, account_.checkpoint_due(job_.checkpoint_interval, step_time_));
  if (now < returns_until_ && returns_until_ < checkpoint)
    return set_timer(returns_until_, &LongJobDriver::work);
  set_timer(checkpoint, &LongJobDriver::begin_checkpoint);
}

FabricState LongJobDriver::present_state(Time now) const {
  FabricState state = load_.state(now);
  state.planned_without = state_.planned_without;
  return state;
}

void LongJobDriver::adopt_state(Time now) {
  FabricState state = present_state(now);
  if (now < returns_until_ && std::ranges::includes(state_.dead_links, state.dead_links))
    state.dead_links = state_.dead_links;
  const StepProfile& step = step_in_(state);
  state_ = std::move(state);
  if (std::exchange(step_, &step) != &step) note_progress(now);
  std::vector<PortId> ports =
      state_.dead_links.empty() && &step != &healthy_ ? state_.planned_without : state_.dead_links;
  for (const FabricState::Direction& direction : state_.impaired) ports.push_back(direction.sender);
  slowed_by_ = cause_on(ports, now);
}

void LongJobDriver::stand_still(const std::vector<PortId>& silent, Time now) {
  const Time timeout = scenario_.parameters().gpu.request_timeout;
  stuck_since_ = std::min(stuck_since_, now);
  if (now - stuck_since_ >= timeout)
    return fail(setback_on(silent, "has had no answer for " + readable_time(timeout), now), now);
  step_time_ = kNever;
  slowed_by_ = cause_on(silent, now);
  load_.wait_for(silent, now);
  note_stretch(now);
  set_timer(stuck_since_ + timeout, &LongJobDriver::work);
}

void LongJobDriver::begin_checkpoint(Time now) {
  enter(Phase::Checkpointing, now);
  set_timer(now + job_.checkpoint_time, &LongJobDriver::end_checkpoint);
}

void LongJobDriver::end_checkpoint(Time now) {
  settle_account(now);
  account_.keep_work();
  ++record_.checkpoints;
  const std::vector<DrainPolicy::Alarm> alarms =
      drain_.inspect([&](PortId port) { return load_.counts(port, now); }, load_.dead_links());
  if (alarms.empty()) return begin_work(now);
  std::vector<PortId> drained;
  for (const auto& [port, reading] : alarms) {
    log(now, topology_[port].name, "drained", fmt::format("{} has risen by {}", job_.drain.counter, reading),
        cause_on({&port, 1}, now));
    manager_.ask_to_drain(port, now);
    drained.push_back(port);
  }
  record_.drains += std::ssize(drained);
  stop(cause_on(drained, now), now);
}

// Restarts.

void LongJobDriver::fail(const Setback& failure, Time now) {
  // Links that die together are one failure.
  if (!SetOf{Phase::Working, Phase::Checkpointing, Phase::Restarting}.has(phase_)) return;
  settle_account(now);
  note_progress(now);
  account_.lose_work(failure.cause);
  log(now, "fabric", "job_failed", failure.reason, failure.cause);
  stop(failure.cause, now);
}

void LongJobDriver::stop(const std::string& cause, Time now) {
  enter(Phase::Admitting, now);
  setback_ = {.cause = cause};
  note_progress(now);
  ++record_.restarts;
  ask_to_start(now);
}

void LongJobDriver::ask_to_start(Time now) {
  has_missed_change_ = std::exchange(is_asking_, true);
  if (has_missed_change_) return;
  manager_.ask_to_start(now, [this](const std::optional<Setback>& obstacle, Time then) {
    is_asking_ = false;
    if (phase_ == Phase::Ended) return;
    has_missed_change_ ? ask_to_start(then) : on_answer(obstacle, then);
  });
}

void LongJobDriver::on_answer(std::optional<Setback> obstacle, Time now) {
  if (!obstacle) obstacle = own_obstacle(phase_ != Phase::Admitting, now);
  if (obstacle) return wait(*obstacle, now);
  if (phase_ != Phase::Restarting) {
    enter(Phase::Restarting, now);
    return set_timer(now + job_.restart_time, &LongJobDriver::ask_to_start);
  }
  if (now > start_)
    log(now, "fabric", "job_restarted", fmt::format("from step {:.0f}", account_.steps()), setback_.cause);
  note_progress(now);
  begin_work(now);
}

/// What the job's own start-up would stumble over. Trying a step plans it afresh.
std::optional<Setback> LongJobDriver::own_obstacle(bool tries_step, Time now) {
  if (tries_step) {
    state_.planned_without = state_.dead_links = load_.dead_links();
    adopt_state(now);
    if (!step_->failure.empty()) return Setback{std::exchange(step_, &healthy_)->failure, slowed_by_};
  }
  if (const std::vector<PortId> ports = load_.stalled_ports(*step_, now); !ports.empty())
    return setback_on(ports, "lets no packet through", now);
  if (const std::vector<PortId> ports = load_.poisoning_ports(*step_, now); !ports.empty())
    return setback_on(ports, "poisons the data", now);
  return std::nullopt;
}

void LongJobDriver::wait(const Setback& obstacle, Time now) {
  if (phase_ != Phase::Waiting) log(now, "fabric", "job_waiting", obstacle.reason, obstacle.cause);
  enter(Phase::Waiting, now);
  // The last of its links to return no longer have a fault to name.
  setback_ = {obstacle.reason, obstacle.cause.empty() ? setback_.cause : obstacle.cause};
}

void LongJobDriver::end(Time now) {
  if (phase_ == Phase::Ended) return;
  const bool is_stranded = phase_ == Phase::Waiting && !awaits_repair(now);
  enter(Phase::Ended, now);
  // The steps since the last restart are no progress if it has lost as many again and again.
  const bool is_going_in_circles =
      record_.checkpoints == 0 && record_.restarts >= kRestartsInCircles &&
      account_.steps() <= std::ranges::max(record_.progress, {}, &LongJobRecord::Progress::steps).steps;
  note_progress(now);
  account_.close(record_);
  const std::string cause = setback_.cause.empty() ? "" : "; caused by " + setback_.cause;
  if (events_.size() >= kMostJobEvents) {
    failure_ = fmt::format("the job gave up after {} restarts, as it logs at most {} events{}",
                           record_.restarts, kMostJobEvents, cause);
  } else if (is_stranded) {
    const auto waiting = std::ranges::find(events_.rbegin(), events_.rend(), "job_waiting", &Event::kind);
    failure_ = fmt::format("the job can never make progress from {} on, as {}{}",
                           readable_time(waiting->time), setback_.reason, cause);
  } else if (record_.steps == 0 || is_going_in_circles) {
    failure_ = fmt::format("the job never made progress, as it reached no checkpoint in {} restarts{}",
                           record_.restarts, cause);
  }
  manager_.finish(now);
}

/// Whether something that it waits for would still be repaired, were the run longer.
bool LongJobDriver::awaits_repair(Time now) const {
  if (scenario_.parameters().fabric.on_repair == RepairPolicy::LeaveDown && !dead_since_.empty())
    return false;
  if (job_.repair_time > 0 && !dead_since_.empty()) return true;
  const Time returning = scenario_.parameters().fabric.return_delay + kSecond;
  return std::ranges::any_of(fabric_.faults().episodes(), [&](const Episode& episode) {
    // `until` is kNever also for a repair that lies beyond the range of Time.
    return episode.at <= now - start_ && episode.fault->duration != kNever &&
           episode.until > now - start_ - returning && Causes::may_name(setback_.cause, episode.name());
  });
}

// Book-keeping.

void LongJobDriver::enter(Phase phase, Time now) {
  settle_account(now);
  phase_ = phase;
  ++timer_;
  if (phase == Phase::Working) return;
  step_time_ = kNever;
  load_.rest(now);
  note_stretch(now);
}

void LongJobDriver::settle_account(Time now) {
  const Time until = now - start_;
  if (phase_ == Phase::Checkpointing) return account_.pause(until, Loss::Checkpoints, "");
  if (phase_ != Phase::Working)
    return account_.pause(until, phase_ == Phase::Waiting ? Loss::Waiting : Loss::Restarts, setback_.cause);
  if (step_time_ != kNever && until > account_.now()) {
    const auto [known, is_new] = recorded_states_.try_emplace(step_, record_.states.size());
    if (is_new) record_.states.push_back({slowed_by_, fidelity_names()[index(step_->level)], step_time_});
    record_.states[known->second].time += until - account_.now();
  }
  account_.work(until, step_time_, slowed_by_);
}

/// In place of any other.
void LongJobDriver::set_timer(Time at, void (LongJobDriver::*action)(Time)) {
  ++timer_;
  if (at - start_ >= duration_) return;
  device_.post(at, 0, [this, action, timer = timer_](Time now) {
    if (timer == timer_) (this->*action)(now);
  });
}

void LongJobDriver::note_progress(Time now) { record_.progress.push_back({now - start_, account_.steps()}); }

void LongJobDriver::note_stretch(Time now) {
  if (!scenario_.probes.zoom) return;
  stretches_.push_back({now - start_, account_.steps(), step_time_ == kNever ? step_->time : step_time_,
                        phase_ == Phase::Working, &*zoomed_states_.insert(present_state(now)).first});
}

JobMoment LongJobDriver::moment_at(Time time) const {
  const Stretch& stretch = *std::prev(std::ranges::upper_bound(stretches_, time, {}, &Stretch::from));
  if (!stretch.is_working) return {*stretch.state};
  const double steps = stretch.steps + in_units(time - stretch.from, stretch.step_time);
  return {*stretch.state, std::llround((steps - std::floor(steps)) * static_cast<double>(stretch.step_time))};
}

void LongJobDriver::log(Time now, std::string place, std::string kind, std::string detail,
                        std::string cause) {
  events_.push_back({now - start_, std::move(place), std::move(kind), std::move(detail), std::move(cause)});
  if (events_.size() == kMostJobEvents) device_.post(now, 0, [this](Time then) { end(then); });
}

std::string LongJobDriver::cause_on(std::span<const PortId> ports, Time now) const {
  return fabric_.log().causes_of_condition(ports, now).text();
}

Setback LongJobDriver::setback_on(std::span<const PortId> ports, std::string_view what, Time now) const {
  return {fmt::format("{} {}", topology_[ports[0]].name, what), cause_on(ports, now)};
}

void LongJobDriver::report(Time end, Result& result) const {
  result.job = record_;
  result.failure = failure_;
  std::ranges::copy(events_, std::back_inserter(result.events));
  std::ranges::stable_sort(result.events, {}, &Event::time);
  const double steps = load_.steps(end);
  constexpr double kMostPackets = 1e19;
  result.traffic.packets_delivered =
      static_cast<Count>(std::min(kMostPackets, steps * static_cast<double>(healthy_.packets)));
  result.traffic.accepted_load = healthy_.accepted_load * steps * in_units(healthy_.time, result.sim_time);
}

}  // namespace nvlsim
