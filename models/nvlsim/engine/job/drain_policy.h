// An operator who reads one counter of each GPU's port, as a host can.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "nvlsim/data/result/port_counters.h"
#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim {

class DrainPolicy {
 public:
  using Reader = std::function<PortCounts(PortId port)>;

  /// Throws InputError for a counter that no host can read, or that nobody would look at.
  explicit DrainPolicy(const Scenario& scenario);

  struct Alarm {
    PortId port;
    Count reading;
  };
  /// One for each link whose counter has passed the threshold. `dead_links` is ascending.
  std::vector<Alarm> inspect(const Reader& read, const std::vector<PortId>& dead_links) const;
  /// The link's counters begin again.
  void on_return(PortId link, const Reader& read);

 private:
  PortTraits traits_of(PortId port) const;

  const Scenario& scenario_;
  const Topology& topology_;
  std::size_t slot_ = 0;
  std::vector<PortId> ports_;
  std::map<PortId, CountRow> baselines_;
};

}  // namespace nvlsim
