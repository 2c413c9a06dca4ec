// One end of an NVLink, without the kernel: training, transmitter and receiver, stepped in time order.
//
//   end.advance(window_end);   // takes due frames out of the inbound channel
//   for (const Frame& frame : end.wire()) outbound.send(frame);
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "nvlsim/link/managed_end.h"
#include "nvlsim/link/receiver.h"
#include "nvlsim/link/training.h"
#include "nvlsim/link/transmitter.h"
#include "nvlsim/phy/channel.h"

namespace nvlsim {

class LinkEnd final : public ManagedEnd, private TrainingHost {
 public:
  LinkEnd(const LinkConfig& config, PortBuffers& buffers, Channel& inbound);

  void watch_states(LinkMonitor& monitor) override { state_monitors_.push_back(&monitor); }
  void watch_frames(LinkMonitor& monitor) override {
    frame_monitors_.push_back(&monitor);
    is_monitored_ = receives_with_care_ = true;
  }

  Time next_due();
  /// Does everything that is due before `end`.
  void advance(Time end);
  /// Lets advance() build frames in the channel itself while the link is calm, and leave them out of wire().
  void access_directly(Channel& outbound) {
    outbound_ = outbound.allows_direct_access() ? &outbound : nullptr;
  }
  /// The frames sent since this was last emptied.
  std::vector<Frame>& wire() { return wire_; }

  void stomp(Vc vc);
  /// As Training has it. `at` lies at least a window ahead, and the port must be awake for it.
  void foresee_replay_limit(Time at, bool fruitless);
  void command(LinkState state, Time at) override;

  /// Chores for the same time run in this order.
  enum class Source : std::uint8_t { Schedule, Heat, Monitor, Manager };
  using Chore = std::function<void(Time now)>;
  /// Runs `chore` between this end's own steps. From anywhere but another chore, as for command().
  void post(Time at, Source source, Chore chore);
  // For chores:
  void suffer_inbound(const Upsets& upsets);
  void hold_outbound(bool held, Time now) { transmitter_.hold(held, now); }
  void warm(const HeatReading& reading, Time now);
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
  Time run_calmly(Time start, Time end);
  void receive_calmly(Time end, std::span<Time> acceptances);
  [[gnu::noinline]] void run_with_care(Time end);
  Time run_flits(Time end);
  void receive_flits(Frame& frame);
  [[gnu::noinline]] void receive_with_care(Frame& frame, Verdict verdict);
  void accept(const Frame& frame, int flits);
  bool transmit(Time now);
  void show_received(const Frame& frame, Verdict verdict);
  [[gnu::noinline]] void on_bad_header(Verdict verdict, Time now);
  void receive_message(const Frame& frame);
  Time housekeeping_due() const;
  [[gnu::noinline]] void keep_house(Time now);
  Time next_chore() const { return chores_.empty() ? kNever : chores_.begin()->first.first; }
  void rest_if_idle(Time now);

  void send(const TrainingMessage& message, Time now) override;
  LaneMask lock(int rate_step, Time now) override { return inbound_.lock(rate_step, now); }
  bool made_progress() override;
  void on_change(const StateChange& change) override;

  PortBuffers& buffers_;
  Channel& inbound_;
  Channel* outbound_ = nullptr;

  bool up_ = false;
  bool watches_queue_ = false;  // whether a ready packet concerns training
  Time timers_due_ = 0;
  bool is_monitored_ = false;
  bool receives_with_care_ = false;
  std::vector<Frame>& wire_;
  Feedback feedback_;
  Receiver receiver_;
  Transmitter transmitter_;
  PortCounts counts_{};

  const LinkParameters& link_;
  Training training_;
  bool partner_sends_flits_ = false;
  bool is_out_of_service_ = false;  // from a fault until the link is up again
  Upsets upsets_;
  std::multimap<std::pair<Time, Source>, Chore> chores_;
  Time last_change_ = 0;
  Time idle_check_due_ = kNever;
  std::uint32_t acknowledged_at_recovery_ = 0;
  std::vector<LinkMonitor*> state_monitors_;
  std::vector<LinkMonitor*> frame_monitors_;
};

}  // namespace nvlsim
