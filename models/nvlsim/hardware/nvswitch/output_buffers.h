#pragma once

#include <span>
#include <vector>

#include "nvlsim/hardware/kernel/device_port.h"

namespace nvlsim {

/// Which of a switch's outputs lack the room for a longest packet.
template <class Mask>
class OutputBuffers {
 public:
  OutputBuffers(std::span<DevicePort* const> ports, int longest_flits)
      : longest_flits_(longest_flits), ports_(ports.begin(), ports.end()) {}

  Mask full(Vc vc) const { return full_[vc]; }

  void enqueue(int output, const Packet& packet, Time now, Time ready, Time entered = kNever) {
    const Vc vc = packet.vc;
    PortBuffers& buffers = ports_[output]->buffers;
    buffers.enqueue(packet, ready, entered).tracer.leave_by(static_cast<LocalPort>(output));
    if (buffers.has_room(vc, now, longest_flits_)) [[likely]]
      return;
    full_[vc].add(output);
    any_full_.add(output);
    vcs_ = std::max<Vc>(vcs_, vc + 1);
  }

  void reopen(Time now) {
    if (any_full_.empty()) [[likely]]
      return;
    any_full_ = {};
    for (Vc vc = 0; vc < vcs_; ++vc) {
      for (const int output : full_[vc]) {
        if (ports_[output]->buffers.has_room(vc, now, longest_flits_)) full_[vc].remove(output);
      }
      any_full_ |= full_[vc];
    }
  }

  /// When a full output may next have room.
  Time next_relief() const {
    Time relief = kNever;
    for (const int output : any_full_) relief = std::min(relief, ports_[output]->buffers.next_departure());
    return relief;
  }

 private:
  Mask any_full_;
  int longest_flits_;
  Vc vcs_ = 0;  // none from here on has ever been full
  std::array<Mask, kMaxVcs> full_{};
  std::vector<DevicePort*> ports_;
};

}  // namespace nvlsim
