// The range within which tests hold the flow level to the packet level, as the ways of leaving it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "nvlsim/base/core/set_of.h"
#include "nvlsim/engine/flow/network.h"

namespace nvlsim {

enum class Departure : std::uint8_t {
  Queues,
  ImpairedLink,
  FullWindow,
  LateMember,
  SwitchSetting,
  Routing,
  Skew
};
using Departures = SetOf<Departure>;

// For the claims that the network has just shared out:
bool queues_decide(const Network& network, std::span<const Claim> claims);
bool uses_impaired_link(Network& network);

/// A member counts as late by this share of the time that its pipeline takes.
constexpr double kLateMemberShare = 0.02;
/// A link or a window counts as full above this share.
constexpr double kFullShare = 0.95;

/// Each completes "the flow level left its tested range: ".
std::vector<std::string> describe(Departures departures);

}  // namespace nvlsim
