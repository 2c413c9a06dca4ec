// Streams can hinder each other only where they share a bundle: the links between two devices, all of an
// endpoint's links to switches, or a switch's adders. A bundle has both directions, since each carries the
// other's ACKs, credits and responses.
#pragma once

#include <vector>

#include "nvlsim/engine/flow/network.h"

namespace nvlsim {

using BundleId = std::uint32_t;

class Bundles {
 public:
  explicit Bundles(const Network& network);

  std::size_t size() const { return ports_.size(); }
  BundleId of(PortId port) const { return by_resource_[index(port)]; }
  const std::vector<PortId>& ports(BundleId bundle) const { return ports_[bundle]; }
  const std::vector<BundleId>& of(StageId stage);
  /// Each once.
  std::vector<BundleId> of(const Hop& hop);

  void on_links_changed() { std::ranges::fill(states_, 0); }
  /// Equal while its links behave alike, or again when they do.
  std::uint64_t state(BundleId bundle);

 private:
  const Network& network_;
  std::vector<BundleId> by_resource_;
  std::vector<std::vector<BundleId>> by_stage_;
  // By bundle:
  std::vector<std::vector<PortId>> ports_;
  std::vector<std::uint64_t> states_;  // 0 until it is needed
};

/// Of numbers whose order matters.
template <class... Numbers>
constexpr std::uint64_t hash_of(Numbers... numbers) {
  std::uint64_t hash = 0;
  ((hash = mix(hash + static_cast<std::uint64_t>(numbers) + 1)), ...);
  return hash;
}

}  // namespace nvlsim
