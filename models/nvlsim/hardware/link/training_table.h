// Link training as data: the model, the diagram in the docs and the coverage test all read these tables.
// The states' names are published; the transitions and messages are assumed.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "nvlsim/base/core/parameters.h"
#include "nvlsim/base/core/set_of.h"
#include "nvlsim/base/protocol/frame.h"

namespace nvlsim {

enum class LinkState : std::uint8_t {
  Off,
  Detect,
  SyncPeer,
  Safe,
  Train,
  Locked,
  Pending,
  Active,
  SingleLane,
  Widening,
  Recovery,
  RecoveryLocked,
  RecoveryPending,
  Sleep,
  Wake,
  Fault,
};
constexpr int kLinkStates = 16;

/// The first ones are the partner's messages, in the order of MessageKind.
enum class Trigger : std::uint8_t {
  Hello = 1,
  Peer,
  Offer,
  Pattern,
  Locked,
  Ready,
  Up,
  Retrain,
  Sleep,
  GiveUp,
  TimeUp,
  LanesLocked,
  LockFailed,
  Timeout,
  ReplayLimit,
  LockLost,
  IdleToSleep,
  IdleToNarrow,
  Traffic,
  Exhausted,
  // These two have no rows. They say why a state was forced.
  ErrorRate,
  Command,
};
constexpr int kTriggers = 23;

constexpr Trigger trigger_of(MessageKind message) { return static_cast<Trigger>(message); }
static_assert(trigger_of(MessageKind::Hello) == Trigger::Hello &&
              trigger_of(MessageKind::GiveUp) == Trigger::GiveUp);

constexpr SetOf<LinkState> kCarriesTraffic{LinkState::Active, LinkState::SingleLane, LinkState::Widening};

/// Which of the training parameters times a state.
enum class Wait : std::uint8_t { None, Detect, DetectLimit, Lock, LockLimit, Recovery, RecoveryLimit, Wake };

struct StateSpec {
  std::string_view classic_name;  // empty where the family has no such state
  std::string_view phy_manager_name;
  MessageKind announces;  // on entry, and again from time to time in case it was lost
  Wait work;              // ends in `after_work`
  Trigger after_work;     // LanesLocked turns into LockFailed if they do not
  Wait limit;             // ends in Timeout
};

struct Transition {
  SetOf<LinkState> from;
  SetOf<Trigger> on;
  LinkState to;
  std::optional<StateSet> only;
};

const StateSpec& spec_of(LinkState state);
std::string_view name_of(LinkState state, StateSet family);
std::string_view name_of(Trigger trigger);
/// Whether the family has such an input at all.
bool has_trigger(StateSet family, Trigger trigger);

/// Nothing if the state ignores the trigger.
std::optional<LinkState> next_state(StateSet family, LinkState state, Trigger trigger);

/// The table as a Mermaid state diagram.
std::string training_diagram(StateSet family);

}  // namespace nvlsim
