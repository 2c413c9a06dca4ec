#include "nvlsim/hardware/link/training_table.h"

#include <fmt/core.h>

#include <array>
#include <map>
#include <vector>

#include "nvlsim/base/core/text.h"

namespace nvlsim {
namespace {

using S = LinkState;
using T = Trigger;
using M = MessageKind;

// clang-format off
constexpr std::array<StateSpec, kLinkStates> kStates{{
  {"off",              "disabled",    M::None,    Wait::Detect,   T::TimeUp,      Wait::None},
  {"detect",           "polling",     M::Hello,   Wait::None,     T::TimeUp,      Wait::DetectLimit},
  {"",                 "sync_peer",   M::Peer,    Wait::None,     T::TimeUp,      Wait::DetectLimit},
  {"safe",             "negotiation", M::Offer,   Wait::None,     T::TimeUp,      Wait::DetectLimit},
  {"train",            "training",    M::Pattern, Wait::Lock,     T::LanesLocked, Wait::LockLimit},
  {"locked",           "phy_up",      M::Locked,  Wait::None,     T::TimeUp,      Wait::LockLimit},
  {"active_pending",   "arm",         M::Ready,   Wait::None,     T::TimeUp,      Wait::DetectLimit},
  {"active",           "active",      M::Up,      Wait::None,     T::TimeUp,      Wait::None},
  {"single_lane",      "",            M::None,    Wait::None,     T::TimeUp,      Wait::None},
  {"widening",         "",            M::None,    Wait::Wake,     T::TimeUp,      Wait::None},
  {"recovery",         "retrain",     M::Retrain, Wait::Recovery, T::LanesLocked, Wait::RecoveryLimit},
  {"recovery_locked",  "wait_remote", M::Locked,  Wait::None,     T::TimeUp,      Wait::RecoveryLimit},
  {"recovery_pending", "idle",        M::Ready,   Wait::None,     T::TimeUp,      Wait::RecoveryLimit},
  {"sleep",            "sleep",       M::Sleep,   Wait::None,     T::TimeUp,      Wait::RecoveryLimit},
  {"wake",             "wake",        M::Retrain, Wait::Wake,     T::LanesLocked, Wait::RecoveryLimit},
  {"fault",            "fault",       M::GiveUp,  Wait::None,     T::TimeUp,      Wait::RecoveryLimit},
}};

constexpr SetOf<S> kRelocking{S::Recovery, S::Wake};
constexpr SetOf<S> kOnceUp = kCarriesTraffic | kRelocking | SetOf{S::RecoveryLocked, S::RecoveryPending, S::Sleep};
constexpr SetOf<S> kNegotiated = kOnceUp | SetOf{S::Train, S::Locked, S::Pending};

constexpr auto kTransitions = std::to_array<Transition>({
  // Bring-up. An end may miss a message, so it also moves on when it hears the partner's next one.
  {{S::Off},             {T::TimeUp},                       S::Detect},
  {{S::Detect},          {T::Hello, T::Offer},              S::Safe,     StateSet::Classic},
  {{S::Detect},          {T::Hello, T::Peer, T::Offer},     S::SyncPeer, StateSet::PhyManager},
  {{S::SyncPeer},        {T::Peer, T::Offer},               S::Safe},
  {{S::Safe},            {T::Offer, T::Pattern, T::Locked}, S::Train},
  {{S::Train},           {T::LanesLocked},                  S::Locked},
  {{S::Train},           {T::LockFailed},                   S::Detect},
  {{S::Locked},          {T::Locked, T::Ready},             S::Pending},
  {{S::Pending},         {T::Ready, T::Up},                 S::Active},
  {{S::Active},          {T::Ready},                        S::Active},
  {{S::Detect, S::SyncPeer, S::Safe, S::Locked, S::Pending}, {T::Timeout}, S::Detect},

  // Recovery.
  {kCarriesTraffic, {T::ReplayLimit, T::LockLost, T::Retrain, T::Pattern, T::Locked}, S::Recovery},
  {kRelocking,           {T::LanesLocked},                  S::RecoveryLocked},
  {kRelocking,           {T::LockFailed},                   S::Recovery},
  {{S::RecoveryLocked},  {T::Locked, T::Ready},             S::RecoveryPending},
  {{S::RecoveryPending}, {T::Ready, T::Up},                 S::Active},
  {{S::RecoveryLocked, S::RecoveryPending}, {T::Timeout},   S::Recovery},
  {{S::Pending, S::RecoveryPending}, {T::Retrain, T::Pattern}, S::Recovery},

  // Low power. Each direction narrows on its own; both sleep together.
  {{S::Active},          {T::IdleToNarrow},                 S::SingleLane},
  {{S::SingleLane},      {T::Traffic},                      S::Widening},
  {{S::Widening},        {T::TimeUp},                       S::Active},
  {{S::Active},          {T::IdleToSleep},                  S::Sleep},
  {kCarriesTraffic,      {T::Sleep},                        S::Sleep},
  {{S::Sleep}, {T::Traffic, T::Retrain, T::Pattern, T::Locked, T::Ready}, S::Wake},

  // The partner has started afresh, or one of the two has given up.
  {kNegotiated,                 {T::Hello, T::Peer},        S::Detect},
  {kOnceUp | SetOf{S::Pending}, {T::Offer},                 S::Detect},
  {{S::Detect, S::Recovery},    {T::Exhausted},             S::Fault},
  {kNegotiated | SetOf{S::Detect, S::SyncPeer, S::Safe}, {T::GiveUp}, S::Fault},
});
// clang-format on

constexpr std::array<std::string_view, kTriggers> kTriggerNames{"",
                                                                "Hello",
                                                                "Peer",
                                                                "Offer",
                                                                "Pattern",
                                                                "Locked",
                                                                "Ready",
                                                                "Up",
                                                                "Retrain",
                                                                "Sleep",
                                                                "GiveUp",
                                                                "time up",
                                                                "lanes locked",
                                                                "lock failed",
                                                                "timeout",
                                                                "replay limit",
                                                                "lock lost",
                                                                "idle",
                                                                "idle",
                                                                "traffic",
                                                                "too many attempts",
                                                                "error rate",
                                                                "ordered by the fabric manager"};

}  // namespace

const StateSpec& spec_of(LinkState state) { return kStates[index(state)]; }

std::string_view name_of(LinkState state, StateSet family) {
  return family == StateSet::Classic ? spec_of(state).classic_name : spec_of(state).phy_manager_name;
}

std::string_view name_of(Trigger trigger) { return kTriggerNames[index(trigger)]; }

bool has_trigger(StateSet family, Trigger trigger) {
  return trigger != (family == StateSet::Classic ? Trigger::Peer : Trigger::IdleToNarrow);
}

std::optional<LinkState> next_state(StateSet family, LinkState state, Trigger trigger) {
  if (name_of(state, family).empty() || !has_trigger(family, trigger)) return std::nullopt;
  for (const Transition& row : kTransitions) {
    if (row.from.has(state) && row.on.has(trigger) && row.only.value_or(family) == family) return row.to;
  }
  return std::nullopt;
}

std::string training_diagram(StateSet family) {
  // These leave nearly every state, and would bury the rest.
  constexpr SetOf<Trigger> kFromAnywhere{T::Hello, T::Peer, T::Offer, T::GiveUp};
  std::string diagram = "stateDiagram-v2\n";
  for (int from = 0; from < kLinkStates; ++from) {
    std::map<LinkState, std::vector<std::string>> labels;
    for (int on = 1; on < kTriggers; ++on) {
      const auto to = next_state(family, LinkState(from), Trigger(on));
      const bool drawn = to && !(kFromAnywhere.has(Trigger(on)) && SetOf{S::Detect, S::Fault}.has(*to));
      if (drawn) labels[*to].emplace_back(name_of(Trigger(on)));
    }
    for (const auto& [to, triggers] : labels) {
      diagram += fmt::format("  {} --> {}: {}\n", name_of(LinkState(from), family), name_of(to, family),
                             join(triggers, ", "));
    }
  }
  return diagram;
}

}  // namespace nvlsim
