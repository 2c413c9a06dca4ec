#pragma once

#include <utility>
#include <vector>

#include "nvlsim/base/core/parameters.h"
#include "nvlsim/base/core/prefetch.h"
#include "nvlsim/base/protocol/packet.h"

namespace nvlsim {

/// The packets that wait at a switch's inputs, and the requests that those at the heads of the queues make.
/// Credits bound how many there are.
template <class Mask>
class InputQueues {
 public:
  using Handle = std::uint32_t;
  static constexpr Handle kNone = ~Handle{0};

  struct alignas(kCacheLineBytes) Waiting {
    Packet packet;  // its vc is the one that it will leave on
    Time entered;   // kNever if it goes nowhere
    Handle next;
    LocalPort output;
    Vc input_vc;
  };

  InputQueues(int ports, Queueing queueing)
      : output_mask_(queueing == Queueing::Voq ? ~0U : 0),
        queues_per_input_(queueing == Queueing::Voq ? ports : 1),
        queues_per_vc_(ports * queues_per_input_),
        queues_(queues_per_vc_),
        requests_(1) {}

  Waiting& operator[](Handle handle) { return pool_[handle]; }

  /// The inputs that have a packet ready for an output, and the outputs that any input has one for.
  Mask requests(Vc vc, int output) const { return requests_[vc][output]; }
  Mask requested_outputs(Vc vc) const { return requested_outputs_[vc]; }
  /// The virtual channels that have ever been used.
  unsigned vcs() const { return vcs_; }
  bool holds_packets(int input) const { return counts_[input] > 0; }

  Handle head(int input, Vc vc, int output) { return queue(input, vc, output).head; }
  /// A packet that has waited is no longer in the cache. In a small pool none has waited long.
  void prefetch_heads(int input, int output) {
    if (pool_.size() < kSmallPool) return;
    for (Vc vc = 0; vcs_ >> vc != 0; ++vc) {
      const Handle handle = head(input, vc, output);
      prefetch<1>(&pool_[handle == kNone ? 0 : handle]);
    }
  }

  Handle push(int input, const Packet& packet, Time entered, LocalPort output, Vc output_vc) {
    if (output_vc >= requests_.size()) [[unlikely]]
      add_vcs_up_to(output_vc);
    const Handle handle = allocate();
    Waiting& stored = pool_[handle];
    stored.entered = entered;
    stored.next = kNone;
    stored.output = output;
    stored.input_vc = packet.vc;
    Queue& joined = queue(input, output_vc, output);
    // The requests say whether a queue for one output is empty, and are more likely to be in the cache.
    if (output_mask_ == 0 ? joined.head == kNone : !requests(output_vc, output).has(input)) {
      joined.head = handle;
      request(input, output_vc, output);
    } else {
      pool_[joined.tail].next = handle;
    }
    joined.tail = handle;
    ++counts_[input];
    stored.packet.assign(packet);
    stored.packet.vc = output_vc;
    return handle;
  }

  /// Takes out the head of a queue. It can be read until the next push.
  Handle pop(int input, Vc vc, int output) {
    Queue& left = queue(input, vc, output);
    const Handle handle = left.head;
    left.head = pool_[handle].next;
    withdraw(input, vc, output);
    if (left.head != kNone) request(input, vc, output_mask_ == 0 ? pool_[left.head].output : output);
    forget(input, handle);
    return handle;
  }

  /// Takes a packet out from anywhere in its queue.
  void remove(int input, Handle handle) {
    const Waiting& leaving = pool_[handle];
    Queue& left = queue(input, leaving.packet.vc, leaving.output);
    if (left.head == handle) {
      pop(input, leaving.packet.vc, leaving.output);
      return;
    }
    Handle before = left.head;
    while (pool_[before].next != handle) before = pool_[before].next;
    pool_[before].next = leaving.next;
    if (left.tail == handle) left.tail = before;
    forget(input, handle);
  }

 private:
  static constexpr std::size_t kSmallPool = 512;

  struct Queue {
    Handle head = kNone;
    Handle tail = kNone;
  };

  Queue& queue(int input, Vc vc, int output) {
    return queues_[vc * queues_per_vc_ + input * queues_per_input_ + (output & output_mask_)];
  }

  void forget(int input, Handle handle) {
    pool_[handle].next = std::exchange(free_, handle);
    --counts_[input];
  }

  Handle allocate() {
    if (free_ != kNone) [[likely]]
      return std::exchange(free_, pool_[free_].next);
    return extend_pool();
  }

  /// Most runs use two channels, and a large fabric's queues take tens of megabytes for each.
  [[gnu::noinline]] void add_vcs_up_to(Vc vc) {
    requests_.resize(vc + 1);
    queues_.resize(requests_.size() * queues_per_vc_);
  }

  [[gnu::noinline]] Handle extend_pool() {
    pool_.emplace_back();
    return static_cast<Handle>(pool_.size() - 1);
  }

  void request(int input, Vc vc, int output) {
    requests_[vc][output].add(input);
    requested_outputs_[vc].add(output);
    vcs_ |= 1U << vc;
  }

  void withdraw(int input, Vc vc, int output) {
    Mask& inputs = requests_[vc][output];
    inputs.remove(input);
    requested_outputs_[vc] -= Mask::only(output).when(inputs.empty());
  }

  unsigned output_mask_;  // none, if all outputs share a queue
  unsigned queues_per_input_;
  unsigned queues_per_vc_;
  unsigned vcs_ = 0;
  Handle free_ = kNone;
  std::vector<Waiting> pool_;
  std::vector<Queue> queues_;
  std::array<Mask, kMaxVcs> requested_outputs_{};
  std::array<int, Mask::kPorts> counts_{};
  std::vector<std::array<Mask, Mask::kPorts>> requests_;  // by output
};

}  // namespace nvlsim
