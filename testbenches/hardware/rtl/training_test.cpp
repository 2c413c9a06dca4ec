#include "nvlsim/hardware/link/training.h"

#include <gmock/gmock.h>

#include <set>

#include "hardware/rtl/blocks.h"
#include "hardware/rtl/lockstep.h"
#include "hardware/rtl/stimulus.h"
#include "nvlsim/hardware/rtl/settings.h"

namespace nvlsim::test {
namespace {

using TableCells = std::set<std::pair<LinkState, Trigger>>;

LinkParameters hasty_link(Lockstep& bench, StateSet family) {
  LinkParameters link = default_link();
  TrainingParameters& training = link.training;
  training.states = family;
  link.lanes = 1 << bench.between(0, 3);
  link.on_lane_failure = bench.chance(0.7) ? LaneFailurePolicy::ReduceWidth : LaneFailurePolicy::LinkDown;
  for (Time* time : {&training.detect_time, &training.detect_timeout, &training.lock_time,
                     &training.recovery_time, &link.power.wake_time})
    *time = bench.between(100, 100'000);
  training.lock_timeout = training.lock_time + bench.between(1, 100'000);
  training.retries = bench.between(0, 3);
  training.recovery_limit = bench.between(1, 4);
  training.rate_steps = bench.between(1, 3);
  return link;
}

/// A random walk over the table, which tries first whatever it has not tried in its state yet.
class TrainingTwin final : private TrainingHost {
 public:
  TrainingTwin(Lockstep& bench, TableCells& untried, StateSet family)
      : bench_(bench), untried_(untried), link_(hasty_link(bench, family)), model_(link_, *this, counts_) {
    model_.reset(0);
    set_training_settings(bench.pin("settings_i"), link_, 0);
  }

  void step() {
    bench_.expect("state_o", index(model_.state()));
    bench_.expect("cause_o", std::exchange(cause_, 0));
    bench_.expect("due_o", model_.next_due() >= kNever ? ~std::uint64_t{0} : model_.next_due());
    bench_.expect("tx_lanes_o", model_.transmit_format().lanes);
    bench_.expect("rate_step_o", model_.transmit_format().rate_step);
    bench_.expect("message_o", index(sent_.kind));
    if (sent_.kind != MessageKind::None) bench_.expect("locked_lanes_o", sent_.format.lanes);
    sent_ = {};
    bench_.expect("lock_request_o", 0);

    const PortCounts before = counts_;
    drive_surroundings();
    take_an_event();
    set_training_settings(bench_.pin("settings_i"), link_, model_.transmit_format().rate_step);
    bench_.expect("recovered_o", counts_.recoveries_succeeded - before.recoveries_succeeded);
    bench_.expect("recovery_failed_o", counts_.recoveries_failed - before.recoveries_failed);
    bench_.expect("rests_o", counts_.low_power_entries - before.low_power_entries);

    const bool acknowledges = bench_.chance(0.02);
    bench_.drive("acknowledged_i", acknowledges);
    has_acknowledged_ |= acknowledges;
  }

 private:
  LaneMask some_lanes(int least) {
    return random_lanes(bench_.random, link_.lanes,
                        bench_.chance(0.6) ? link_.lanes : bench_.between(least, link_.lanes));
  }

  void drive_surroundings() {
    // Deadlines are met exactly, missed by a picosecond, and overslept.
    const Time due = model_.next_due() + bench_.between(-1, 1);
    now_ = std::max(now_, due < kNever - 1 && bench_.chance(0.5) ? due : now_ + bench_.between(0, 20'000));
    lockable_ = some_lanes(0);
    is_drained_ = bench_.chance(0.2);
    bench_.drive("now_i", now_);
    bench_.drive("lock_done_i", 1);
    bench_.drive("lock_lanes_i", lockable_);
    bench_.drive("drained_i", is_drained_);
    for (const char* input : {"command_i", "message_i", "trigger_i"}) bench_.drive(input, 0);
  }

  void take_an_event() {
    using enum LinkState;
    if (bench_.chance(model_.state() == Fault ? 0.2 : 0.01)) {
      const LinkState state = std::array{Off, Recovery, Fault}[bench_.between(0, 2)];
      bench_.drive("command_i", 1);
      bench_.drive("command_state_i", index(state));
      model_.force(state, Trigger::Command, now_);
    } else if (const auto cell = untried_.lower_bound({model_.state(), Trigger{}});
               cell != untried_.end() && cell->first == model_.state()) {
      raise(untried_.extract(cell).value().second);
    } else if (bench_.chance(0.6)) {
      raise(choose_trigger());
    } else if (model_.next_due() <= now_) {
      model_.on_timer(now_);
    }
  }

  Trigger choose_trigger() {
    const LinkState state = model_.state();
    // Most steps lead onwards, or the walk would seldom get far.
    for (;;) {
      const auto trigger = static_cast<Trigger>(bench_.between(1, kTriggers - 1));
      const LinkState to = next_state(link_.training.states, state, trigger).value_or(LinkState::Fault);
      const bool starts_afresh = to == LinkState::Detect || to == LinkState::Fault;
      if (bench_.chance(starts_afresh ? 0.01 : index(to) == index(state) + 1 ? 1 : 0.3)) return trigger;
    }
  }

  void raise(Trigger trigger) {
    if (trigger > Trigger::GiveUp) {
      bench_.drive("trigger_i", index(trigger));
      return model_.raise(trigger, now_);
    }
    const int rate_step = bench_.chance(0.02) ? link_.training.rate_steps - 1 : 0;
    const LaneMask lanes = some_lanes(1);
    const TrainingMessage message{
        static_cast<MessageKind>(trigger), {lanes, static_cast<std::uint8_t>(rate_step)}, lanes};
    bench_.drive("message_i", index(message.kind));
    bench_.drive("message_lanes_i", message.format.lanes);
    bench_.drive("message_rate_step_i", rate_step);
    model_.on_message(message, now_);
  }

  void send(const TrainingMessage& message, Time /*now*/) override { sent_ = message; }
  LaneMask lock(int /*rate_step*/, Time /*now*/) override {
    bench_.expect("lock_request_o", 1);
    return lockable_;
  }
  bool made_progress() override { return std::exchange(has_acknowledged_, false) || is_drained_; }
  void on_change(const StateChange& change) override {
    bench_.reach("too many recoveries", cause_ != 0 && change.from == LinkState::Recovery);
    bench_.reach("too many attempts at bring-up", cause_ != 0 && change.from == LinkState::Detect);
    cause_ = index(change.trigger);
  }

  Lockstep& bench_;
  TableCells& untried_;
  LinkParameters link_;
  PortCounts counts_{};
  Training model_;
  Time now_ = 0;
  LaneMask lockable_ = 0;
  bool is_drained_ = false;
  bool has_acknowledged_ = false;
  TrainingMessage sent_;
  std::size_t cause_ = 0;
};

/// Every trigger is tried in every state, so a change to the model's table fails here until the RTL follows.
void walk_the_table(StateSet family) {
  TableCells untried;
  for (int state = 0; state < kLinkStates; ++state) {
    if (name_of(LinkState(state), family).empty()) continue;
    for (int trigger = 1; trigger < kTriggers; ++trigger) untried.emplace(LinkState(state), Trigger(trigger));
  }
  Lockstep(verilated::training()).run<TrainingTwin>(untried, family);
  if (!testing::Test::HasFailure() && rtl_cycles() >= kDefaultRtlCycles) {
    EXPECT_THAT(untried, testing::IsEmpty());
  }
}

TEST(RtlLockstep, training) { walk_the_table(StateSet::Classic); }
TEST(RtlLockstep, phy_manager) { walk_the_table(StateSet::PhyManager); }

}  // namespace
}  // namespace nvlsim::test
