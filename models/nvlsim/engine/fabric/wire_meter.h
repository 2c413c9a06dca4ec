#pragma once

#include <algorithm>
#include <vector>

#include "nvlsim/data/result/wire_use.h"
#include "nvlsim/hardware/link/managed_end.h"

namespace nvlsim {

/// Notes how much of its full rate a port could send at, and when.
class WireMeter final : public LinkMonitor {
 public:
  void on_change(const ManagedEnd& end, const StateChange& change) override {
    const LinkParameters& link = end.parameters();
    const double rate = kCarriesTraffic.has(change.to)
                            ? flit_time_ps(link, full_format(link)) / flit_time_ps(link, end.format())
                            : 0;
    if (rate != (steps_.empty() ? 0 : steps_.back().rate)) steps_.push_back({change.time, rate});
  }

  WireFacts facts(const LinkParameters& link, Time start, Time end) const {
    const FecBlock block = fec_block(link);
    WireFacts facts{.gbytes_per_s = link.lanes * link.lane_rate_gbps / 8,
                    .coding_factor = static_cast<double>(block.wire_bits()) / (block.flits * kFlitBits),
                    .duration = end - start};
    double full_rate_ps = 0;
    for (std::size_t n = 0; n < steps_.size(); ++n) {
      const Time until = n + 1 < steps_.size() ? std::min(end, steps_[n + 1].since) : end;
      const Time length = until - std::max(start, steps_[n].since);
      if (length <= 0 || steps_[n].rate == 0) continue;
      facts.time_up += length;
      full_rate_ps += steps_[n].rate * static_cast<double>(length);
    }
    facts.rate_while_up = facts.time_up == 0 ? 0 : full_rate_ps / static_cast<double>(facts.time_up);
    return facts;
  }

 private:
  struct Step {
    Time since;
    double rate;
  };

  std::vector<Step> steps_;
};

}  // namespace nvlsim
