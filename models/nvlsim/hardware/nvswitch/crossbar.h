// A switch's core: input queues, arbitration and cut-through. It has no process, as its device steps it.
//
// Time goes in ticks of one flit. A grant joins an input to an output for a whole packet, and may come before
// the packet's CRC has been checked; if that fails, the output port stomps the packet. An output is granted
// only while its buffer has room, which is how a stalled link pushes back.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "nvlsim/base/topology/routes.h"
#include "nvlsim/hardware/kernel/device_port.h"
#include "nvlsim/hardware/kernel/wayfinder.h"
#include "nvlsim/hardware/link/vc_scheduler.h"
#include "nvlsim/hardware/nvswitch/arbiter.h"
#include "nvlsim/hardware/nvswitch/input_queues.h"
#include "nvlsim/hardware/nvswitch/sharp_unit.h"
#include "nvlsim/hardware/nvswitch/tick_wheel.h"

namespace nvlsim {

template <class Mask>
class Crossbar final : public sc_core::sc_module {
 public:
  Crossbar(const sc_core::sc_module_name& name, const SwitchConfig& config,
           std::span<DevicePort* const> ports, OutputBuffers<Mask>& outputs, SharpUnit<Mask>& sharp);

  void use_routes(const Routes& routes);

  /// Runs the ticks from `start` to `end`, up to which the ports have run, and returns when there is more to
  /// do. Only `fed_inputs` have had arrivals since the last call.
  Time run(Time start, Time end, const PortMask& fed_inputs);

  /// Adds the input's waits for a grant, up to `now`.
  void count_stalls(int input, Time now, PortCounts& counts) const;

 private:
  using Handle = typename InputQueues<Mask>::Handle;

  /// A route, brought together from wherever its parts lie.
  struct Exits {
    const LocalPort* ports;
    std::uint32_t count;
    VcRule vc_rule;
  };

  struct Input {
    PortBuffers* buffers = nullptr;
    Tick next_arrival = kNoTick;  // of the first in the port's queue, once that has been looked at
    /// The last packet to arrive, whose verdict may still be open.
    Handle newest = InputQueues<Mask>::kNone;
    bool newest_is_crossing = false;
    // The packet that is crossing:
    LocalPort output = 0;
    Vc output_vc = 0;
    Vc input_vc = 0;
    std::uint16_t data_flits = 0;
    bool owes_credits = false;  // not if it turns out bad, and will come again on them
    Gang gang{};
    // An input is stalled while it is free and has packets waiting.
    Time free_since = 0;
    Time waiting_since = 0;
    Time stalled_ps = 0;

    Time stalled_since() const { return std::max(free_since, waiting_since); }
    void end_stall(Time now) { stalled_ps += std::max<Time>(0, now - stalled_since()); }
  };

  void run_tick(Tick tick);
  Tick next_tick(Tick from) const;

  void schedule_arrival(int input, Tick now);
  void take_arrivals(int input, Tick now);
  void enqueue(int input, const Arrival& arrival);
  [[gnu::noinline]] bool enqueue_by_policy(int input, const Arrival& arrival, const Exits& exits);
  [[gnu::noinline]] void pass_to_sharp(int input);
  [[gnu::noinline]] void abort_newest(int input, const Arrival& arrival);

  void arbitrate(Tick now);
  bool collect_requests();
  [[gnu::noinline]] void favour_transit();
  unsigned open_vcs(int input, int output) const;
  Vc choose_vc(Match match);
  void return_credits(int input);
  void start_transfer(Match match, Vc vc, Tick now);

  std::vector<DevicePort*> ports_;
  SlotClock clock_;
  Time whole_tick_ps_;
  Time latency_;
  Tick arbitration_ticks_;
  DeviceId device_;
  bool waits_for_crc_;
  std::unique_ptr<Wayfinder> wayfinder_;  // null under up*/down*
  std::vector<Exits> exits_;              // by target
  Mask trunks_;
  std::vector<TransitPriority> priorities_;  // by output, with a wayfinder

  Tick first_unrun_ = 0;
  Time now_ = 0;
  bool contended_ = false;  // requests are left over that the next arbitration could grant
  Mask busy_inputs_;
  Mask busy_outputs_;
  OutputBuffers<Mask>& outputs_;
  SharpUnit<Mask>& sharp_;
  std::array<Input, Mask::kPorts> inputs_;
  std::vector<VcScheduler> vc_schedulers_;
  InputQueues<Mask> queues_;
  std::unique_ptr<BasicArbiter<Mask>> arbiter_;
  std::vector<Match> matches_;
  BasicRequests<Mask> requests_;
  TickWheel<Mask> wheel_;
};

}  // namespace nvlsim
