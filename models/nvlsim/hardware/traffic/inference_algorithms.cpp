#include "nvlsim/hardware/traffic/inference_algorithms.h"

#include "nvlsim/base/protocol/packet.h"

namespace nvlsim {
namespace {

constexpr std::int64_t kFlagBytes = 4;

/// Each call adds a phase.
class Phases {
 public:
  /// The buffers are cut into `shares`: one, or one for each member.
  Phases(const Collective& collective, int members, int shares)
      : members_(members), share_bytes_(flit_share(collective.bytes, shares)) {
    BufferLayout& layout = schedule.layout;
    layout.bytes = share_bytes_ * shares;
    // Peers read the whole input while a member adds to its result.
    layout.result_offset = shares == 1 ? layout.bytes : 0;
    layout.spare_bytes = layout.result_offset + kFlagBytes;
  }

  void barrier() {
    const std::int64_t flag = schedule.layout.bytes + schedule.layout.result_offset;
    with_each_peer(TransferKind::Write, kFlagBytes, [&](int, int) { return Placement{flag, flag}; });
    for (Transfer& transfer : schedule.transfers) transfer.is_flag |= transfer.phase == phase_ - 1;
  }
  void pull_and_add_all() {
    with_each_peer(TransferKind::Read, share_bytes_, [&](int, int) {
      return Placement{.source_offset = schedule.layout.result_offset, .adding_repeats = 1};
    });
  }
  void push_and_add_all() {
    with_each_peer(TransferKind::Write, share_bytes_, [&](int, int) {
      return Placement{.target_offset = schedule.layout.result_offset, .adding_repeats = 1};
    });
  }
  void pull_and_add_own_share() {
    with_each_peer(TransferKind::Read, share_bytes_, [&](int own, int) { return share_of(own, 1); });
  }
  void pull_peers_shares() {
    with_each_peer(TransferKind::Read, share_bytes_, [&](int, int peer) { return share_of(peer, 0); });
  }
  void push_own_share() {
    with_each_peer(TransferKind::Write, share_bytes_, [&](int own, int) { return share_of(own, 0); });
  }
  void add_in_switches(const Collective& collective) {
    const auto first = static_cast<std::uint32_t>(schedule.transfers.size());
    for (Transfer& transfer : nvls_schedule(collective, members_).transfers) {
      transfer.phase = phase_;
      for (Dependency& dependency : transfer.after) dependency.transfer += first;
      schedule.transfers.push_back(std::move(transfer));
    }
    ++phase_;
  }

  Schedule schedule;

 private:
  Placement share_of(int member, int adding_repeats) const {
    return {.source_offset = member * share_bytes_,
            .target_offset = member * share_bytes_,
            .adding_repeats = adding_repeats};
  }

  /// Each member starts with its neighbour, so that no peer is everybody's first.
  template <class PlacementOf>
  void with_each_peer(TransferKind kind, std::int64_t bytes, PlacementOf placement_of) {
    for (int own = 0; own < members_; ++own) {
      for (int distance = 1; distance < members_; ++distance) {
        const int peer = (own + distance) % members_;
        schedule.transfers.push_back({.kind = kind,
                                      .source = own,
                                      .target = peer,
                                      .bytes = bytes,
                                      .phase = phase_,
                                      .placement = placement_of(own, peer)});
      }
    }
    ++phase_;
  }

  int members_;
  std::int64_t share_bytes_;
  int phase_ = 0;
};

}  // namespace

Schedule inference_schedule(KernelKind kernel, const Collective& collective, int members) {
  using enum KernelKind;
  Phases phases(collective, members, kernel == OneShotPull || kernel == OneShotPush ? 1 : members);
  // As in Lamport's protocol, a value that has arrived is its own flag.
  if (kernel == OneShotPush) {
    phases.push_and_add_all();
    return phases.schedule;
  }
  phases.barrier();
  if (kernel == OneShotPull) phases.pull_and_add_all();
  if (kernel == TwoShotPull || kernel == TwoShotPush) phases.pull_and_add_own_share();
  if (kernel == TwoShotPush) phases.push_own_share();
  if (kernel == Multimem) phases.add_in_switches(collective);
  phases.barrier();
  if (kernel == TwoShotPull) phases.pull_peers_shares();
  return phases.schedule;
}

}  // namespace nvlsim
