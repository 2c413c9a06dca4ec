// Tells the links what the streams do to them: their loads, from which replays, recoveries and heat follow,
// and that they may not rest.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "nvlsim/engine/sampled/situation.h"

namespace nvlsim {

class LinkUse {
 public:
  using StreamsIn = std::function<std::span<Stream* const>(BundleId bundle)>;

  LinkUse(Network& network, RealPorts& ports, Bundles& bundles, const SampleBook& samples,
          StreamsIn streams_in);

  /// Whenever the company or its rates have changed. It may have no streams left.
  void follow(const Company& company, Time now);

 private:
  void load_links(const Company& company, Time now);
  std::optional<Links::Replays> measured_replays(PortId port, double bytes_per_ps) const;
  void keep_awake(const Company& company, Time now);
  void set_awake(BundleId bundle, bool is_awake, Time now);

  Network& network_;
  RealPorts& ports_;
  Bundles& bundles_;
  const SampleBook& samples_;
  StreamsIn streams_in_;
  // By bundle:
  std::vector<std::vector<PortId>> loaded_;
  std::vector<bool> is_awake_;
};

}  // namespace nvlsim
