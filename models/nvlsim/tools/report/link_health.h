// How each link of a result fared, from the counts and states of its two ends.
#pragma once

#include <string_view>
#include <vector>

#include "nvlsim/data/result/result.h"

namespace nvlsim::report {

/// From best to worst.
enum class Health : std::uint8_t { Sound, CorrectedErrors, Replays, Retrained, Narrowed, Down };
std::string_view name_of(Health health);

/// Points into the result.
struct Link {
  const PortRecord* near;  // the end that the result lists first, so a GPU's if it has one
  const PortRecord* far;
  Health health;
  /// The larger, of its two directions, of the share of the wire that went on replays, stalls and lost lanes.
  double loss;

  /// The end that received more wrong bits, and the end that sent them.
  const PortRecord& noisier_end() const;
  const PortRecord& other_end(const PortRecord& end) const { return &end == near ? *far : *near; }
  std::string name() const { return near->id + " to " + far->id; }
};

/// NVLinks, and the host links that carried something or all of them if there is no other. Throws InputError
/// if a port's peer is missing.
std::vector<Link> links_of(const Result& result);
/// Those that are not sound, the worst first.
std::vector<Link> ailing_links(const std::vector<Link>& links);

Count replays_of(const PortRecord& sender);
/// 0 in a result that does not say where the bandwidth went.
double wire_share(const PortRecord& port, WirePart part);
double sending_share(const PortRecord& port);
/// For lack of credits, or of room for replay.
double stall_share(const PortRecord& port);

/// Empty if the result has no such parameter.
std::string parameter_of(const Result& result, std::string_view key);

}  // namespace nvlsim::report
