// The queues between a port and the core of its device. Every entry carries its own time. In each window the
// ports run first and the core second, so what the core hands over must lie at least a window ahead.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "nvlsim/base/core/timed_queue.h"
#include "nvlsim/base/protocol/packet.h"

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

using OutputQueue = TimedQueue<Outgoing, &Outgoing::ready>;

/// Buffer space coming free: at the output when a packet leaves, or at the input when the core has taken one.
struct Freed {
  Time time;
  Vc vc;
  std::uint16_t flits;
};

class PortBuffers {
 public:
  /// All but the queues of the later sets of virtual channels.
  static constexpr std::size_t kBusyBytes = 5 * kCacheLineBytes;

  explicit PortBuffers(int output_flits) : output_flits_(output_flits) { room_flits_.fill(output_flits); }

  /// Whatever the core hands over brings `port_due` forward to its time.
  void announce_work_in(Time& port_due) { port_due_ = &port_due; }

  // The core's side.

  TimedQueue<Arrival> arrivals;
  /// Returns an arrived packet's credits.
  void release(const Packet& packet, Time time) { release({time, packet.vc, packet.data_flits}); }
  void release(Freed freed) {
    releases.push(freed);
    announce_work(freed.time);
  }
  /// The same, for a time that may lie before that of the last.
  void release_in_order(const Packet& packet, Time time) {
    releases.insert({time, packet.vc, packet.data_flits});
    announce_work(time);
  }

  Packet& enqueue(const Packet& packet, Time ready, Time entered = kNever) {
    const Vc vc = packet.vc;
    room_flits_[vc] -= packet.buffer_flits();
    used_vcs_ |= 1U << vc;
    announce_work(ready);
    Outgoing& outgoing = output_[vc].append(ready);
    outgoing.entered = entered;
    outgoing.packet.assign(packet);
    return outgoing.packet;
  }

  int room_flits(Vc vc, Time now) {
    for (; departures_.next_time() <= now; departures_.pop()) {
      room_flits_[departures_.front().vc] += departures_.front().flits;
      last_departure_ = departures_.front().time;
    }
    return room_flits_[vc];
  }
  /// On all virtual channels.
  int held_flits(Time now) {
    int flits = 0;
    for_each_vc(used_vcs_, [&](Vc vc) { flits += output_flits_ - room_flits(vc, now); });
    return flits;
  }
  /// Departures are looked at only once they matter, and so many at a time.
  bool has_room(Vc vc, Time now, int flits) {
    return room_flits_[vc] >= flits || room_flits(vc, now) >= flits;
  }
  /// When room_flits() next grows, as far as the port has run.
  Time next_departure() const { return departures_.next_time(); }
  /// The same, or the last such time if there is room for `flits` already.
  Time room_since(Vc vc, int flits) const {
    return room_flits_[vc] >= flits ? last_departure_ : next_departure();
  }

  // The port's side.

  TimedQueue<Freed> releases;
  /// The virtual channels that have ever held a packet.
  unsigned used_vcs() const { return used_vcs_; }
  OutputQueue& output(Vc vc) { return output_[vc]; }

  /// The earliest time at which a packet is ready on one of `vcs`.
  Time first_ready(unsigned vcs = ~0U) const {
    if (used_vcs_ == 1 && (vcs & 1) != 0) return output_[0].next_time();
    if (used_vcs_ <= 3 && (vcs & 3) == 3) return std::min(output_[0].next_time(), output_[1].next_time());
    Time ready = kNever;
    for (vcs &= used_vcs_; vcs != 0; vcs &= vcs - 1) {
      ready = std::min(ready, output_[std::countr_zero(vcs)].next_time());
    }
    return ready;
  }

  /// The channels with a packet that is ready at `now`, if it is known that there is one.
  unsigned ready_vcs(Time now) const {
    if (used_vcs_ == 1) return 1;
    unsigned ready = 0;
    for (Vc vc = 0; vc < 2; ++vc) ready |= unsigned{output_[vc].next_time() <= now} << vc;
    for (Vc vc = 2; used_vcs_ >> vc != 0; ++vc) ready |= unsigned{output_[vc].next_time() <= now} << vc;
    return ready;
  }

  /// The packet can be read until the next is queued.
  Packet& depart(Vc vc, Time now) {
    OutputQueue& queue = output_[vc];
    Packet& packet = queue.front().packet;
    const auto flits = static_cast<std::uint16_t>(packet.buffer_flits());
    queue.pop();
    Freed& freed = departures_.append(now);
    freed.vc = vc;
    freed.flits = flits;
    return packet;
  }

  void prefetch_for_port() const {
    arrivals.prefetch_back();
    releases.prefetch_front();
    departures_.prefetch_back();
    output_[0].prefetch_front();
    if (used_vcs_ > 1) output_[1].prefetch_front();
  }
  void prefetch_for_core() const {
    arrivals.prefetch_front();
    releases.prefetch_back();
    output_[0].prefetch_back();
    if (used_vcs_ > 1) output_[1].prefetch_back();
  }

 private:
  void announce_work(Time time) { *port_due_ = std::min(*port_due_, time); }

  Time* port_due_ = &own_due_;
  unsigned used_vcs_ = 0;
  int output_flits_;
  Time last_departure_ = 0;
  TimedQueue<Freed> departures_;
  std::array<int, kMaxVcs> room_flits_{};
  std::array<OutputQueue, kMaxVcs> output_;
  Time own_due_ = 0;  // of a port that is stepped without a device
};

}  // namespace nvlsim
