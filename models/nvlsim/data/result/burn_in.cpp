#include "nvlsim/data/result/burn_in.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"

namespace nvlsim {
namespace {

/// Of the bytes that the busiest direction carried.
constexpr double kLeastShareCarried = 0.99;

/// It goes by the exact counts, as would a tester who clears each register before it fills.
class Inspector {
 public:
  /// For the links of one wire.
  Inspector(const Result& result, int wire, LinkParameters link, double most_raw_ber)
      : link_(std::move(link)),
        most_raw_ber_(most_raw_ber),
        bits_(link_.lanes * link_.lane_rate_gbps * in_units(result.sim_time, kNanosecond)) {
    for (const PortRecord& port : result.ports) {
      if (port.wire == wire) most_bytes_ = std::max(most_bytes_, port.truth.values.data_rx_bytes);
    }
  }

  std::vector<std::string> failings_of(const PortRecord& near, const PortRecord& far) {
    check_training(near, far);
    check_receiver(near);
    check_receiver(far);
    const Count bytes = std::min(near.truth.values.data_rx_bytes, far.truth.values.data_rx_bytes);
    const double share = bytes == 0 ? 0 : static_cast<double>(bytes) / static_cast<double>(most_bytes_);
    if (share < kLeastShareCarried) found_.push_back(fmt::format("carried {:.1f}% of the load", 100 * share));
    return std::exchange(found_, {});
  }

 private:
  void check_training(const PortRecord& near, const PortRecord& far) {
    const PortRecord& worse = far.active_lanes < near.active_lanes ? far : near;
    if (worse.active_lanes == 0) {
      found_.push_back("ended in " + worse.state);
    } else if (worse.active_lanes < link_.lanes || worse.lane_rate_gbps < link_.lane_rate_gbps) {
      found_.push_back(fmt::format("ended on {} of {} lanes at {} Gb/s", worse.active_lanes, link_.lanes,
                                   worse.lane_rate_gbps));
    }
    const auto recoveries = [](const PortRecord& port) {
      return port.truth.values.recoveries_succeeded + port.truth.values.recoveries_failed;
    };
    if (const Count most = std::max(recoveries(near), recoveries(far)); most > 0)
      found_.push_back(fmt::format("{} {}", most, most == 1 ? "recovery" : "recoveries"));
  }

  void check_receiver(const PortRecord& port) {
    const PortCounts& read = port.truth.values;
    const bool has_fec = link_.fec.code != FecCode::None;
    if (const Count errors = has_fec ? read.fec_uncorrectable : read.crc_flit_errors; errors > 0)
      found_.push_back(
          fmt::format("{} {} at {}", has_fec ? "fec_uncorrectable" : "crc_flit_errors", errors, port.id));
    if (const auto corrected = static_cast<double>(read.pre_fec_errors);
        bits_ > 0 && corrected > most_raw_ber_ * bits_)
      found_.push_back(fmt::format("raw BER {:.1e} at {}", corrected / bits_, port.id));
  }

  LinkParameters link_;
  double most_raw_ber_;
  double bits_;  // that one direction has room for
  Count most_bytes_ = 0;
  std::vector<std::string> found_;
};

}  // namespace

std::vector<LinkVerdict> judge_links(const Result& result, const LinkOfWire& link_of, double most_raw_ber) {
  std::map<std::string_view, const PortRecord*> ports;
  for (const PortRecord& port : result.ports) ports[port.id] = &port;
  std::map<int, Inspector> inspectors;
  std::vector<LinkVerdict> verdicts;
  for (const PortRecord& port : result.ports) {
    const PortRecord* far = ports.at(port.peer);
    if (!inspectors.contains(port.wire))
      inspectors.try_emplace(port.wire, result, port.wire, link_of(port.wire), most_raw_ber);
    if (&port < far)
      verdicts.push_back({port.id, port.peer, inspectors.at(port.wire).failings_of(port, *far)});
  }
  return verdicts;
}

std::string summarize_burn_in(const Result& result) {
  std::string rows;
  std::size_t failed = 0;
  for (const LinkVerdict& link : result.burn_in) {
    if (link.passed()) continue;
    ++failed;
    rows += fmt::format("FAIL  {:<14} to {:<16} {}\n", link.id, link.peer, join(link.failings, "; "));
  }
  const std::size_t links = result.burn_in.size();
  return fmt::format(
      "{}, seed {}: {} under full load, {} samples of the counters\n{}{}PASS  {} of {} links\n",
      printable(result.system), result.seed, readable_time(result.sim_time), result.samples.times.size(),
      result.failure ? fmt::format("ENDED EARLY: {}\n", printable(*result.failure)) : "", rows,
      links - failed, links);
}

}  // namespace nvlsim
