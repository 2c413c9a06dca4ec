#include "nvlsim/hardware/link/training.h"

#include <gmock/gmock.h>

#include <deque>
#include <set>

#include "nvlsim/base/core/files.h"
#include "support/files.h"

namespace nvlsim {
namespace {

using Taken = std::set<std::pair<LinkState, Trigger>>;

struct Outage {
  int lost_message = -1;  // counted over both directions
  bool partner_is_mute = false;
  LaneMask lockable_lanes = 0xF;
  std::optional<Trigger> first_trigger;
};

/// Two state machines and the messages between them.
class Handshake {
 public:
  Handshake(StateSet family, LinkState near, LinkState far, Outage trouble, Taken& taken)
      : trouble_(trouble), taken_(taken) {
    link_.training.states = family;
    ends_[0].training.reset(0, near);
    ends_[1].training.reset(0, far);
    if (trouble.first_trigger) ends_[0].training.raise(*trouble.first_trigger, 0);
  }

  std::pair<LinkState, LinkState> settle() {
    // Whatever has gone to rest is woken by traffic.
    for (int round = 0; round < 3; ++round) {
      while (step()) continue;
      for (End& end : ends_) end.training.raise(Trigger::Traffic, now_);
    }
    return {ends_[0].training.state(), ends_[1].training.state()};
  }

  int messages() const { return messages_; }
  const Training& near() const { return ends_[0].training; }

 private:
  struct End final : TrainingHost {
    End(Handshake& owner, int position) : pair(owner), side(position), training(owner.link_, *this, counts) {}

    void send(const TrainingMessage& message, Time now) override {
      const bool lost =
          pair.messages_++ == pair.trouble_.lost_message || (side == 1 && pair.trouble_.partner_is_mute);
      if (!lost) pair.in_flight_.emplace_back(now + 100 * kNanosecond, 1 - side, message);
    }
    LaneMask lock(int /*rate_step*/, Time /*now*/) override {
      return side == 0 ? pair.trouble_.lockable_lanes : 0xF;
    }
    bool made_progress() override { return false; }
    void on_change(const StateChange& change) override { pair.taken_.insert({change.from, change.trigger}); }

    Handshake& pair;
    int side;
    PortCounts counts{};
    Training training;
  };

  bool step() {
    const Time arrival = in_flight_.empty() ? kNever : std::get<0>(in_flight_.front());
    End& first = ends_[ends_[1].training.next_due() < ends_[0].training.next_due() ? 1 : 0];
    const Time next = std::min(arrival, first.training.next_due());
    if (next == kNever) return false;
    if (next > kHour) throw std::runtime_error("the handshake does not end");
    now_ = next;
    if (now_ != arrival) {
      first.training.on_timer(now_);
      return true;
    }
    const auto [time, side, message] = in_flight_.front();
    in_flight_.pop_front();
    ends_[side].training.on_message(message, now_);
    return true;
  }

  static inline const LinkParameters default_link = ParameterSet().values().link;
  LinkParameters link_ = default_link;
  Outage trouble_;
  Taken& taken_;
  Time now_ = 0;
  int messages_ = 0;
  std::deque<std::tuple<Time, int, TrainingMessage>> in_flight_;
  std::array<End, 2> ends_{{{*this, 0}, {*this, 1}}};
};

std::vector<LinkState> states_of(StateSet family) {
  std::vector<LinkState> states;
  for (int state = 0; state < kLinkStates; ++state) {
    if (!name_of(LinkState(state), family).empty()) states.push_back(LinkState(state));
  }
  return states;
}

void lose_each_message_in_turn(StateSet family, LinkState near, LinkState far, Taken& taken) {
  for (int lost = -1, messages = 0; lost < messages; ++lost) {
    Handshake handshake(family, near, far, {.lost_message = lost}, taken);
    const auto [near_end, far_end] = handshake.settle();
    messages = std::min(40, std::max(messages, handshake.messages()));
    ASSERT_TRUE(near_end == far_end && (near_end == LinkState::Active || near_end == LinkState::Fault))
        << name_of(near, family) << " and " << name_of(far, family) << " without message " << lost
        << " ended in " << name_of(near_end, family) << " and " << name_of(far_end, family);
  }
}

/// What a port can do to its training, and a partner or lanes that never answer.
void cause_local_trouble(StateSet family, LinkState near, LinkState far, Taken& taken) {
  for (const Trigger trigger :
       {Trigger::ReplayLimit, Trigger::LockLost, Trigger::IdleToSleep, Trigger::IdleToNarrow}) {
    const auto [near_end, far_end] = Handshake(family, near, far, {.first_trigger = trigger}, taken).settle();
    ASSERT_EQ(near_end, far_end);
  }
  Handshake(family, near, far, {.partner_is_mute = true}, taken).settle();
  Handshake(family, near, far, {.lockable_lanes = 0}, taken).settle();
}

class TrainingFamily : public testing::TestWithParam<StateSet> {};

TEST_P(TrainingFamily, AnyTwoStatesAgreeInTheEndAndEveryTransitionIsTaken) {
  const StateSet family = GetParam();
  Taken taken;
  for (const LinkState near : states_of(family)) {
    for (const LinkState far : states_of(family)) {
      lose_each_message_in_turn(family, near, far, taken);
      cause_local_trouble(family, near, far, taken);
    }
  }
  for (const LinkState state : states_of(family)) {
    for (int on = 1; on < kTriggers; ++on) {
      EXPECT_EQ(taken.contains({state, Trigger(on)}), next_state(family, state, Trigger(on)).has_value())
          << name_of(state, family) << " on " << name_of(Trigger(on));
    }
  }
}

TEST_P(TrainingFamily, ComesUpFromOffWhicheverMessageIsLost) {
  Taken taken;
  for (int lost = 0; lost < 30; ++lost) {
    Handshake handshake(GetParam(), LinkState::Off, LinkState::Off, {.lost_message = lost}, taken);
    EXPECT_EQ(handshake.settle(), std::pair(LinkState::Active, LinkState::Active));
  }
}

TEST_P(TrainingFamily, NegotiatesTheWidestPowerOfTwo) {
  Taken taken;
  Handshake handshake(GetParam(), LinkState::Off, LinkState::Off, {.lockable_lanes = 0b1101}, taken);
  EXPECT_EQ(handshake.settle(), std::pair(LinkState::Active, LinkState::Active));
  EXPECT_EQ(handshake.near().transmit_format().width(), 2);
}

TEST_P(TrainingFamily, TheDocsShowTheTable) {
  EXPECT_THAT(read_file(test::project_path("docs/training.md")),
              testing::HasSubstr(training_diagram(GetParam())))
      << "The diagram should read:\n"
      << training_diagram(GetParam());
}

INSTANTIATE_TEST_SUITE_P(Both, TrainingFamily, testing::Values(StateSet::Classic, StateSet::PhyManager));

}  // namespace
}  // namespace nvlsim
