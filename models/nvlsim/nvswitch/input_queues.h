#pragma once

#include <utility>
#include <vector>

#include "nvlsim/core/parameters.h"
#include "nvlsim/nvswitch/port_mask.h"
#include "nvlsim/protocol/packet.h"

namespace nvlsim {

/// The packets that wait at a switch's inputs, and the requests that those at the heads of the queues make.
/// Credits bound how many there are.
class InputQueues {
 public:
  using Handle = std::uint32_t;
  static constexpr Handle kNone = ~Handle{0};

  struct Waiting {
    Packet packet;  // its vc is the one that it will leave on
    Time entered;
    Handle next;
    LocalPort output;
    Vc input_vc;
  };

  InputQueues(int ports, Queueing queueing)
      : ports_(ports),
        queues_per_vc_(queueing == Queueing::Voq ? ports : 1),
        queues_(kVcs * ports * queues_per_vc_),
        requests_(kVcs * ports),
        counts_(ports) {}

  Waiting& operator[](Handle handle) { return pool_[handle]; }

  /// The inputs that have a packet ready for an output, and the outputs that any input has one for.
  PortMask requests(Vc vc, int output) const { return requests_[vc * ports_ + output]; }
  PortMask requested_outputs(Vc vc) const { return requested_outputs_[vc]; }
  /// The virtual channels that have ever been used.
  unsigned vcs() const { return vcs_; }
  bool holds_packets(int input) const { return counts_[input] > 0; }

  Handle head(int input, Vc vc, int output) { return queue(input, vc, output).head; }

  Handle push(int input, const Packet& packet, Time entered, LocalPort output, Vc output_vc) {
    const Handle handle = allocate();
    Waiting& stored = pool_[handle];
    stored.packet.assign(packet);
    stored.packet.vc = output_vc;
    stored.entered = entered;
    stored.next = kNone;
    stored.output = output;
    stored.input_vc = packet.vc;
    Queue& joined = queue(input, output_vc, output);
    // The requests say whether a queue for one output is empty, and are more likely to be in the cache.
    if (queues_per_vc_ == 1 ? joined.head == kNone : !requests(output_vc, output).has(input)) {
      joined.head = handle;
      request(input, output_vc, output);
    } else {
      pool_[joined.tail].next = handle;
    }
    joined.tail = handle;
    ++counts_[input];
    return handle;
  }

  /// Takes a packet out from anywhere in its queue. It can be read until the next push.
  void remove(int input, Handle handle) {
    Waiting& leaving = pool_[handle];
    const Vc vc = leaving.packet.vc;
    const int output = leaving.output;
    Queue& left = queue(input, vc, output);
    if (left.head == handle) [[likely]] {
      left.head = leaving.next;
      withdraw(input, vc, output);
      if (left.head != kNone) request(input, vc, pool_[left.head].output);
    } else {
      Handle before = left.head;
      while (pool_[before].next != handle) before = pool_[before].next;
      pool_[before].next = leaving.next;
      if (left.tail == handle) left.tail = before;
    }
    leaving.next = std::exchange(free_, handle);
    --counts_[input];
  }

 private:
  struct Queue {
    Handle head = kNone;
    Handle tail = kNone;
  };

  Queue& queue(int input, Vc vc, int output) {
    return queues_[(vc * ports_ + input) * queues_per_vc_ + (queues_per_vc_ == 1 ? 0 : output)];
  }

  Handle allocate() {
    if (free_ != kNone) [[likely]]
      return std::exchange(free_, pool_[free_].next);
    return extend_pool();
  }

  [[gnu::noinline]] Handle extend_pool() {
    pool_.emplace_back();
    return static_cast<Handle>(pool_.size() - 1);
  }

  void request(int input, Vc vc, int output) {
    requests_[vc * ports_ + output].add(input);
    requested_outputs_[vc].add(output);
    vcs_ |= 1U << vc;
  }

  void withdraw(int input, Vc vc, int output) {
    PortMask& inputs = requests_[vc * ports_ + output];
    inputs.remove(input);
    requested_outputs_[vc] -= PortMask::only(output).when(inputs.empty());
  }

  int ports_;
  int queues_per_vc_;
  unsigned vcs_ = 0;
  Handle free_ = kNone;
  std::vector<Waiting> pool_;
  std::vector<Queue> queues_;
  std::vector<PortMask> requests_;
  std::array<PortMask, kVcs> requested_outputs_{};
  std::vector<int> counts_;
};

}  // namespace nvlsim
