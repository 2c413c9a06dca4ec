// Between the inbound channel and the receiving side of an RTL link layer. The RTL gets the very bits that
// came out of the lanes, damage and all. Of the model's verdict on them it learns only what the FEC decoder
// knows.
#pragma once

#include <functional>
#include <map>

#include "nvlsim/base/coding/crc.h"
#include "nvlsim/hardware/phy/channel.h"
#include "nvlsim/hardware/rtl/block.h"
#include "nvlsim/hardware/rtl/tracer_relay.h"

namespace nvlsim {

class RxPins {
 public:
  using Observer = std::function<void(const Frame&, Verdict)>;

  RxPins(Block& block, const LinkParameters& link, Channel& inbound, TracerRelay& tracers, Observer observer);

  Time next_arrival() const { return std::min(inbound_.next_arrival(), inbound_.lock_loss_due()); }
  /// When an input changes next.
  Time next_due() const { return locked_lanes_ ? 0 : std::min(symbols_.next_time(), next_arrival()); }
  /// From the channel into an elastic buffer, where they wait for a clock edge each.
  void take_arrivals_before(Time end);
  /// Presents the oldest of them, if `may_present`.
  void drive(Time now, bool may_present);
  void sample(std::uint8_t rate_step, Time now);

  /// They act on the frames that arrive from `at` on.
  void inject_faults(const ProtocolFaults& faults, Time at) { faults_[at] = faults; }

  /// The channel's counts, without the CRC errors that are the RTL's to find.
  PortCounts counts(Time now);

 private:
  struct Symbol {
    enum class Kind : std::uint8_t { Nothing, Header, Body, Message, LockLoss };

    Time time = kNever;
    Kind kind = Kind::Nothing;
    int length_flits = 0;
    Flit flit = 0;
    TrainingMessage message;
    bool is_rejected = false;
    bool lacks_credits = false;
  };

  void take_flits(Frame& frame);
  Flit with_faults(Flit header, Frame frame, const ProtocolFaults& faults);
  void take_message(const Frame& frame);

  Channel& inbound_;
  TracerRelay& tracers_;
  Observer observer_;
  Pin &valid_, &header_, &length_, &flit_, &message_, &message_lanes_, &message_rate_step_, &lock_lost_;
  Pin &lock_request_, &lock_done_, &lock_lanes_;
  Pin* rejected_;  // under codeword retry
  Pin* credits_lost_;

  TimedQueue<Symbol> symbols_;
  std::optional<LaneMask> locked_lanes_;  // the answer for the next cycle
  bool partner_sends_flits_ = false;
  Count failed_frames_ = 0;
  std::map<Time, ProtocolFaults> faults_{{0, {}}};
  Crc crc_;
  std::uint32_t last_ack_ = 0;  // that got through
};

}  // namespace nvlsim
