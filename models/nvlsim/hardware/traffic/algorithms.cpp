#include "nvlsim/hardware/traffic/algorithms.h"

#include <algorithm>
#include <utility>

#include "nvlsim/base/protocol/spray.h"

namespace nvlsim {
namespace {

using enum CollectiveKind;

std::int64_t share_of(std::int64_t bytes, std::int64_t parts) { return (bytes + parts - 1) / parts; }

/// Part `n` of `bytes` that several rings or trees share. They take whole blocks while there are enough, so
/// that only the last part can end in a short packet.
std::int64_t part_for(std::int64_t n, std::int64_t parts, std::int64_t bytes) {
  const std::int64_t grain = bytes >= parts * kSprayBlockBytes ? kSprayBlockBytes : 1;
  const auto start = [&](std::int64_t part) {
    return part == parts ? bytes : bytes / grain * part / parts * grain;
  };
  return start(n + 1) - start(n);
}

std::uint32_t add(Schedule& schedule, Transfer transfer) {
  schedule.transfers.push_back(std::move(transfer));
  return static_cast<std::uint32_t>(schedule.transfers.size() - 1);
}

void go_round(Schedule& schedule, CollectiveKind kind, const std::vector<int>& ring,
              std::int64_t segment_bytes) {
  BufferLayout& layout = schedule.layout;
  const int n = static_cast<int>(ring.size());
  const auto first = static_cast<std::uint32_t>(schedule.transfers.size());
  const std::int64_t base = layout.bytes;
  for (int hop = 0; hop < n; ++hop) {
    const int previous = (hop + n - 1) % n;
    add(schedule, {.source = ring[hop],
                   .target = ring[(hop + 1) % n],
                   .bytes = segment_bytes,
                   .repeats = (kind == AllReduce ? 2 : 1) * (n - 1),
                   .after = {{first + previous, 1}},
                   .placement = {.source_offset = base,
                                 .target_offset = base,
                                 .segments = n,
                                 .first_segment = kind == AllGather ? hop : previous,
                                 .adding_repeats = kind == AllGather ? 0 : n - 1}});
    layout.segments.push_back({layout.bytes, segment_bytes, ring[hop]});
    layout.bytes += segment_bytes;
  }
}

/// Its members, from the root on.
using Chain = std::vector<int>;

void climb_and_descend(Schedule& schedule, CollectiveKind kind, const Chain& chain, std::int64_t bytes) {
  const std::int64_t offset = std::exchange(schedule.layout.bytes, schedule.layout.bytes + bytes);
  const int n = static_cast<int>(chain.size());
  const auto edge = [&](int from, int to, std::vector<Dependency> after, bool adds) {
    return Dependency{add(schedule, {.source = chain[from],
                                     .target = chain[to],
                                     .bytes = bytes,
                                     .after = std::move(after),
                                     .placement = {.source_offset = offset,
                                                   .target_offset = offset,
                                                   .adding_repeats = adds ? 1 : 0}}),
                      0};
  };
  std::vector<Dependency> last;
  for (int node = n - 1; node > 0 && kind != Broadcast; --node) last = {edge(node, node - 1, last, true)};
  for (int node = 1; node < n && kind != Reduce; ++node) last = {edge(node - 1, node, last, false)};
}

void add_chains(Schedule& schedule, const Collective& collective, const Rings& rings) {
  for (int n = 0; n < std::ssize(rings); ++n) {
    Chain chain = rings[n];
    // A reduce flows towards the root, so its chain runs against the ring.
    if (collective.kind == Reduce) std::ranges::reverse(chain);
    std::ranges::rotate(chain, std::ranges::find(chain, collective.root));
    climb_and_descend(schedule, collective.kind, chain, part_for(n, std::ssize(rings), collective.bytes));
  }
}

}  // namespace

std::int64_t flit_share(std::int64_t bytes, int shares) {
  return std::max<std::int64_t>(1, share_of(bytes, std::int64_t{shares} * kFlitBytes)) * kFlitBytes;
}

Schedule ring_schedule(const Collective& collective, const Rings& rings) {
  if (collective.kind == Broadcast || collective.kind == Reduce) return tree_schedule(collective, rings);
  const std::int64_t share = share_of(collective.bytes, std::ssize(rings[0]));
  Schedule schedule;
  for (int n = 0; n < std::ssize(rings); ++n)
    go_round(schedule, collective.kind, rings[n], part_for(n, std::ssize(rings), share));
  return schedule;
}

Schedule uneven_schedule(const Collective& collective, const Rings& rings) {
  Schedule schedule;
  for (int member = 0; member < std::ssize(collective.shares); ++member) {
    const Collective part{.kind = collective.kind == AllGather ? Broadcast : Reduce,
                          .bytes = collective.shares[member],
                          .root = member};
    if (part.bytes == 0) continue;
    schedule.layout.segments.push_back({schedule.layout.bytes, part.bytes, member});
    add_chains(schedule, part, rings);
  }
  return schedule;
}

Schedule tree_schedule(const Collective& collective, const Rings& rings) {
  Schedule schedule;
  add_chains(schedule, collective, rings);
  return schedule;
}

Schedule nvls_schedule(const Collective& collective, int members) {
  const std::int64_t share = flit_share(collective.bytes, members);
  Schedule schedule{.layout = {.bytes = share * members}};
  for (int member = 0; member < members; ++member) {
    Transfer transfer{.kind = TransferKind::ReducingRead,
                      .source = member,
                      .target = member,
                      .bytes = share,
                      .placement = {.source_offset = member * share, .target_offset = member * share}};
    if (collective.kind != AllGather) transfer.after = {{add(schedule, transfer), 0}};
    transfer.kind = TransferKind::Multicast;
    if (collective.kind != ReduceScatter) add(schedule, transfer);
    schedule.layout.segments.push_back({member * share, share, member});
  }
  return schedule;
}

std::vector<Share> direct_shares(const Collective& collective, int members) {
  std::vector<Share> shares;
  // Each member starts with its neighbour and goes round, so that no target is everybody's first.
  const bool to_all = collective.kind == AllToAll || collective.kind == AllGather;
  const int peers = to_all ? members - 1 : 1;
  shares.reserve(static_cast<std::size_t>(members) * peers);
  for (int from = 0; from < (collective.kind == Send ? 1 : members); ++from) {
    for (int distance = 1; distance <= peers; ++distance) {
      const int to = (from + distance) % members;
      const std::int64_t equal = to_all ? share_of(collective.bytes, members) : collective.bytes;
      shares.push_back(
          {from, to, collective.splits.empty() ? equal : collective.splits[from * members + to]});
    }
  }
  std::vector<std::int64_t> filled(members);
  for (Share& share : shares)
    share.source_offset = std::exchange(filled[share.from], filled[share.from] + share.bytes);
  for (Share& share : shares)
    share.target_offset = std::exchange(filled[share.to], filled[share.to] + share.bytes);
  return shares;
}

Schedule direct_schedule(const Collective& collective, int members) {
  Schedule schedule{.layout = {.is_exchange = true}};
  const std::vector<Share> shares = direct_shares(collective, members);
  schedule.transfers.reserve(shares.size());
  for (const Share& share : shares) {
    if (share.bytes == 0 && !collective.splits.empty()) continue;
    add(schedule,
        {.source = share.from,
         .target = share.to,
         .bytes = share.bytes,
         .placement = {.source_offset = share.source_offset, .target_offset = share.target_offset}});
    schedule.layout.bytes = std::max(
        {schedule.layout.bytes, share.source_offset + share.bytes, share.target_offset + share.bytes});
  }
  return schedule;
}

}  // namespace nvlsim
