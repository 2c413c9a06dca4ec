// One end of a link, without the kernel: training, transmitter and receiver, stepped in time order.
//
//   end.advance(window_end);   // takes due frames out of `inbound`, and appends those that it sends to
//   `wire`
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "nvlsim/hardware/kernel/frame_batch.h"
#include "nvlsim/hardware/link/managed_end.h"
#include "nvlsim/hardware/link/receiver.h"
#include "nvlsim/hardware/link/training.h"
#include "nvlsim/hardware/link/transmitter.h"
#include "nvlsim/hardware/phy/channel.h"

namespace nvlsim {

class LinkEnd final : public ManagedEnd, private TrainingHost {
 public:
  LinkEnd(const LinkConfig& config, PortBuffers& buffers, Channel& inbound, FrameList& wire);

  void watch_states(LinkMonitor& monitor) override { state_monitors_.push_back(&monitor); }
  void watch_frames(LinkMonitor& monitor) override {
    frame_monitors_.push_back(&monitor);
    is_monitored_ = inspects_frames_ = true;
  }

  void send_on(FrameList& wire) { transmitter_.send_on(wire); }
  Time next_due();
  /// Does everything that is due before `end`.
  void advance(Time end);

  void stomp(Vc vc);
  /// As Training has it. `at` lies at least a window ahead, and the port must be awake for it.
  void schedule_replay_limit(Time at, bool fruitless);
  void command(LinkState state, Time at) override;

  /// Actions for the same time run in this order.
  enum class Source : std::uint8_t { Schedule, Heat, Monitor, Manager };
  using TimedAction = std::function<void(Time now)>;
  /// Runs `action` between this end's own steps. From anywhere but another action, as for command().
  void post(Time at, Source source, TimedAction action);
  void inject_rx_faults(const ProtocolFaults& faults, Time at) override;
  void stall_tx(bool stalls, Time at) override;
  // For such actions:
  /// For traffic that passes without frames: it wakes the link, and keeps it from resting.
  void carry_flows(bool carries, Time now);
  void replace_lanes(std::vector<LanePeriod> periods) { inbound_.replace_lanes(std::move(periods)); }
  void warm(const HeatReading& reading, Time now);
  void outlast_replay_limit(Transmitter::Streaks& streaks) { transmitter_.outlast_replay_limit(streaks); }
  void reseed_errors(std::uint64_t seed, Time now) { inbound_.reseed_errors(seed, now); }
  void announce_alarm(Count errors, Time now);
  void force(LinkState state, Trigger why, Time now) { training_.force(state, why, now); }

  /// For what advance() is about to touch.
  void prefetch_state() const { inbound_.prefetch_state(); }
  void prefetch_queues() const;

  LinkState state() const override { return training_.state(); }
  LineFormat format() const override { return training_.transmit_format(); }
  const LinkParameters& parameters() const override { return link_; }
  int replay_flits() const override { return transmitter_.replay_buffer().flits(); }
  int credits_in_use(CreditPool pool) const override { return transmitter_.credits().in_use(pool); }
  const Transmitter& transmitter() const { return transmitter_; }
  PortCounts counts(Time now);

 private:
  Time run_fast_path(Time start, Time end);
  void receive_ahead(Time end, std::span<Time> acceptances);
  [[gnu::noinline]] void run_per_frame(Time end);
  Time run_flits(Time end);
  void receive_flits(Frame& frame);
  [[gnu::noinline]] void inspect(Frame& frame, Verdict verdict);
  [[gnu::noinline]] void receive_checked(Frame& frame);
  void accept_checked(const Frame& frame);
  void take_checked(const Packet& packet, Time now, Time end);
  void close_checked_packets();
  void poison(Frame& frame) const;
  Time accept(const Frame& frame, int flits);
  bool transmit(Time now);
  void show_received(const Frame& frame, Verdict verdict);
  [[gnu::noinline]] void on_bad_header(Verdict verdict, Time now);
  void receive_message(const Frame& frame);
  Time control_due() const;
  [[gnu::noinline]] void run_timers(Time now);
  Time next_action() const { return actions_.empty() ? kNever : actions_.begin()->first.first; }
  void rest_if_idle(Time now);

  void send(const TrainingMessage& message, Time now) override;
  LaneMask lock(int rate_step, Time now) override { return inbound_.lock(rate_step, now); }
  bool made_progress() override;
  void on_change(const StateChange& change) override;

  PortBuffers& buffers_;
  Channel& inbound_;

  bool up_ = false;
  bool watches_queue_ = false;  // whether a ready packet concerns training
  Time timers_due_ = 0;
  bool is_monitored_ = false;
  bool inspects_frames_ = false;
  bool has_nvlink_format_;
  Feedback feedback_;
  Receiver receiver_;
  Transmitter transmitter_;
  PortCounts counts_{};

  const LinkParameters& link_;
  std::unique_ptr<ReorderBuffer> reorder_;  // under selective retry
  Training training_;
  bool partner_sends_flits_ = false;
  bool is_out_of_service_ = false;  // from a fault until the link is up again
  ProtocolFaults rx_faults_;
  std::multimap<std::pair<Time, Source>, TimedAction> actions_;
  Time last_change_ = 0;
  Time flows_since_ = kNever;
  Time last_flow_ = 0;
  Time idle_check_due_ = kNever;
  std::uint32_t acknowledged_at_recovery_ = 0;
  std::vector<LinkMonitor*> state_monitors_;
  std::vector<LinkMonitor*> frame_monitors_;
};

}  // namespace nvlsim
