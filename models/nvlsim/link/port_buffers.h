// The queues between a port and the core of its device. Every entry carries its own time. In each window the
// ports run first and the core second, so what the core hands over must lie at least a window ahead.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "nvlsim/core/ring.h"
#include "nvlsim/core/time.h"
#include "nvlsim/protocol/packet.h"

namespace nvlsim {

enum class ArrivalKind : std::uint8_t {
  Accepted,  // whole and good; a port that cuts through says Head instead
  Head,      // the header is in, and the packet is good unless one of the next two follows by `verdict_time`
  Rejected,  // the last Head was damaged and will come again, on the same credits
  Stomped,   // the packet was void; its credits must still go back
};

struct Arrival {
  Time time;
  Time verdict_time;
  ArrivalKind kind;
  Packet packet;
};

struct Outgoing {
  Time ready;
  Time entered;  // a switch's crossbar; kNever if it was made in this device
  Packet packet;
};

/// Buffer space coming free: at the output when a packet leaves, or at the input when the core has taken one.
struct Freed {
  Time time;
  Vc vc;
  std::uint8_t flits;
};

class PortBuffers {
 public:
  explicit PortBuffers(int output_flits) { room_flits_.fill(output_flits); }

  // The core's side.

  Ring<Arrival> arrivals;
  /// Returns an arrived packet's credits.
  void release(const Packet& packet, Time time) { releases.push({time, packet.vc, packet.data_flits}); }

  Packet& enqueue(const Packet& packet, Time ready, Time entered = kNever) {
    room_flits_[packet.vc] -= packet.buffer_flits();
    waiting_vcs_ |= 1U << packet.vc;
    Outgoing& outgoing = output_[packet.vc].append();
    outgoing.ready = ready;
    outgoing.entered = entered;
    outgoing.packet.assign(packet);
    return outgoing.packet;
  }

  int room_flits(Vc vc, Time now) {
    for (; !departures_.empty() && departures_.front().time <= now; departures_.pop()) {
      room_flits_[departures_.front().vc] += departures_.front().flits;
      last_departure_ = departures_.front().time;
    }
    return room_flits_[vc];
  }
  /// When room_flits() next grows, as far as the port has run.
  Time next_departure() const { return departures_.empty() ? kNever : departures_.front().time; }
  /// The same, or the last such time if there is room for `flits` already.
  Time room_since(Vc vc, int flits) const {
    return room_flits_[vc] >= flits ? last_departure_ : next_departure();
  }

  // The port's side.

  Ring<Freed> releases;
  unsigned waiting_vcs() const { return waiting_vcs_; }
  Ring<Outgoing>& output(Vc vc) { return output_[vc]; }

  /// The earliest time at which a packet is ready on one of `vcs`.
  Time first_ready(unsigned vcs = ~0U) const {
    Time ready = kNever;
    for (vcs &= waiting_vcs_; vcs != 0; vcs &= vcs - 1) {
      ready = std::min(ready, output_[std::countr_zero(vcs)].front().ready);
    }
    return ready;
  }

  /// The packet can be read until the next is queued.
  Packet& depart(Vc vc, Time now) {
    Ring<Outgoing>& queue = output_[vc];
    Packet& packet = queue.front().packet;
    departures_.push({now, vc, static_cast<std::uint8_t>(packet.buffer_flits())});
    queue.pop();
    waiting_vcs_ &= ~(unsigned{queue.empty()} << vc);
    return packet;
  }

 private:
  unsigned waiting_vcs_ = 0;
  std::array<int, kVcs> room_flits_{};
  Time last_departure_ = 0;
  Ring<Freed> departures_;
  std::array<Ring<Outgoing>, kVcs> output_;
};

}  // namespace nvlsim
