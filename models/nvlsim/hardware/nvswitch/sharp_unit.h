// In-switch multicast and reduction. A request to a group is copied to the next hop towards every member. For
// a reducing read the unit keeps an open sum, adds the answers as they come, and sends one back.
//
// Copies go to the output buffers beside the crossbar, so they are limited by the links and not by
// arbitration.
#pragma once

#include <map>
#include <systemc>
#include <vector>

#include "nvlsim/base/core/ring.h"
#include "nvlsim/base/topology/multicast.h"
#include "nvlsim/hardware/nvswitch/output_buffers.h"
#include "nvlsim/hardware/nvswitch/switch_config.h"

namespace nvlsim {

template <class Mask>
class SharpUnit final : public sc_core::sc_module {
 public:
  SharpUnit(const sc_core::sc_module_name& name, const SwitchConfig& config,
            std::span<DevicePort* const> ports, OutputBuffers<Mask>& outputs);

  /// Drops the open sums, whose requests the sources will now reissue.
  void use_routes(const Routes& routes);

  /// Takes a packet whose CRC has passed, and returns its credits when it is done with it.
  void accept(int input, Packet&& packet, Time now);

  bool has_copies() const { return !backlog_.empty(); }
  /// Makes those that there is room for.
  [[gnu::noinline]] void copy(Time now);

 private:
  struct Input {
    Ring<Packet> requests;
    /// Where the first request has yet to go, once it has begun.
    Mask outputs_left;
    int open_flits = 0;
    Gang gang{};
  };

  struct OpenSum {
    Packet sum;  // addressed as the answer
    Mask awaited;
    int input = 0;
    int terms = 0;
  };

  bool copy_from(int input, Time now);
  bool begin(int input, Packet& request);
  Mask branch_outputs(int input, const Packet& request);
  const Fork& fork_of(std::size_t group);
  void add(int input, const Packet& term, Time now);
  void close(std::uint16_t slot);

  SharpParameters parameters_;
  const MulticastGroups& groups_;
  DeviceId device_;
  Time latency_;
  std::vector<DevicePort*> ports_;
  OutputBuffers<Mask>& outputs_;
  Mask trunks_;
  VcRule trunk_rule_;
  const Routes* routes_ = nullptr;
  std::map<std::size_t, Fork> forks_;

  Mask backlog_;
  int next_input_ = 0;
  std::vector<Input> inputs_;
  std::vector<OpenSum> sums_;  // by the tag that the copies carry
  std::vector<std::uint16_t> free_slots_;
  double adder_free_ps_ = 0;  // from adder_busy_since_, which keeps it small and so exact
  Time adder_busy_since_ = 0;
};

}  // namespace nvlsim
