#include "nvlsim/engine/flow/pipeline.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <stdexcept>

#include "nvlsim/base/protocol/framing.h"
#include "nvlsim/hardware/pcie/framing.h"

namespace nvlsim {
namespace {

using Ids = std::vector<std::uint32_t>;

std::vector<Dependency> binding_dependencies(const Transfer& transfer) {
  std::vector<Dependency> after = transfer.after;
  std::erase_if(after, [&](const Dependency& dependency) { return dependency.lag >= transfer.repeats; });
  return after;
}

/// The sets of transfers that dependencies join.
std::vector<Ids> connected_sets(const std::vector<Transfer>& transfers) {
  Ids leader(transfers.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto find = [&](std::uint32_t n) {
    while (leader[n] != n) n = leader[n] = leader[leader[n]];
    return n;
  };
  for (std::uint32_t n = 0; n < transfers.size(); ++n) {
    for (const Dependency& dependency : binding_dependencies(transfers[n])) {
      const std::uint32_t other = find(dependency.transfer);
      leader[find(n)] = other;
    }
  }
  std::vector<Ids> sets(transfers.size());
  for (std::uint32_t n = 0; n < transfers.size(); ++n) sets[find(n)].push_back(n);
  std::erase_if(sets, [](const Ids& set) { return set.empty(); });
  return sets;
}

class Sorter {
 public:
  explicit Sorter(const std::vector<Transfer>& transfers)
      : transfers_(transfers), positions_(transfers.size(), kUnseen) {}

  Pipeline sort(const Ids& set) {
    Pipeline pipeline;
    // Going backwards from the end of a ring leaves a hop that lags in front.
    for (const std::uint32_t n : set) {
      for (const Dependency& dependency : binding_dependencies(transfers_[n])) {
        if (dependency.lag > 0) visit(dependency.transfer, pipeline);
      }
    }
    for (const std::uint32_t n : set) visit(n, pipeline);
    for (Hop& hop : pipeline.hops) {
      for (Dependency& dependency : hop.after) dependency.transfer = positions_[dependency.transfer];
      pipeline.bytes =
          std::max(pipeline.bytes, static_cast<double>(hop.transfer->bytes * hop.transfer->repeats));
    }
    if (pipeline.is_ring) require_plain_ring(pipeline);
    return pipeline;
  }

 private:
  static constexpr std::uint32_t kUnseen = ~0U;
  static constexpr std::uint32_t kOpen = kUnseen - 1;

  void visit(std::uint32_t n, Pipeline& pipeline) {
    pipeline.is_ring |= positions_[n] == kOpen;
    if (positions_[n] != kUnseen) return;
    positions_[n] = kOpen;
    std::vector<Dependency> after = binding_dependencies(transfers_[n]);
    for (const Dependency& dependency : after) visit(dependency.transfer, pipeline);
    positions_[n] = static_cast<std::uint32_t>(pipeline.hops.size());
    pipeline.hops.push_back({.transfer = &transfers_[n], .after = std::move(after)});
  }

  static void require_plain_ring(const Pipeline& pipeline) {
    const std::size_t count = pipeline.hops.size();
    for (std::size_t n = 0; n < count; ++n) {
      const std::vector<Dependency>& after = pipeline.hops[n].after;
      if (after.size() != 1 || after[0].transfer != (n + count - 1) % count || (n == 0 && after[0].lag == 0))
        throw std::logic_error(
            "the flow level has no closed form for a cycle of transfers that is not a ring");
    }
  }

  const std::vector<Transfer>& transfers_;
  Ids positions_;
};

/// Each hop waits for the one before it alone, and the last does not lead back to the first one's source.
bool is_chain(const Pipeline& pipeline) {
  const std::pmr::vector<Hop>& hops = pipeline.hops;
  if (pipeline.is_ring || hops.front().transfer->source == hops.back().transfer->target) return false;
  for (std::uint32_t n = 1; n < hops.size(); ++n) {
    if (hops[n].after.size() != 1 || hops[n].after[0].transfer != n - 1 || hops[n].transfer->repeats > 1)
      return false;
  }
  return true;
}

void add_chain(const Pipeline& chain, PipelineArena& arena, std::vector<Pipeline>& pipelines) {
  for (const Hop& hop : chain.hops) {
    const auto number = static_cast<std::uint32_t>(pipelines.size());
    pipelines.push_back(pipeline_of(*hop.transfer, arena));
    if (&hop == &chain.hops.front()) continue;
    pipelines[number].upstream = number - 1;
    pipelines[number - 1].downstream = number;
  }
}

/// Counts a transfer's packets. Every chunk starts on a block.
class Packets {
 public:
  Packets(const Transfer& transfer, const TransferGraph& graph, const Parameters& parameters, bool over_pcie)
      : transfer_(transfer),
        graph_(graph),
        framing_(parameters.link),
        pcie_(over_pcie ? &parameters.pcie : nullptr) {}

  ByteCounts requests(Opcode opcode) const { return over_chunks(opcode, std::identity()); }
  /// To requests that fetch data.
  ByteCounts answers(Opcode opcode) const { return over_chunks(opcode, answer_to); }

  /// The last packet of a chunk asks for its response at once.
  ByteCounts responses(int writes_per_response) const {
    return sum_over_chunks(transfer_, graph_.lines, [&](std::int64_t bytes) {
      const Count writes = over_packets(Opcode::Write, bytes, std::identity()).packets;
      return counts_of({.opcode = Opcode::Response}) *
             ((writes + writes_per_response - 1) / writes_per_response);
    });
  }

 private:
  /// `counted(request)` is the packet to count for each request.
  template <class Counted>
  ByteCounts over_chunks(Opcode opcode, Counted counted) const {
    return sum_over_chunks(transfer_, graph_.lines,
                           [&](std::int64_t bytes) { return over_packets(opcode, bytes, counted); });
  }

  template <class Counted>
  ByteCounts over_packets(Opcode opcode, std::int64_t bytes, Counted counted) const {
    ByteCounts counts;
    std::int64_t done = 0;
    do {
      Packet request{.opcode = opcode};
      const int span = cut_packet(request, done, bytes - done, graph_.packet_bytes, graph_.always_masked);
      const std::int64_t alike = span == graph_.packet_bytes ? (bytes - done) / span : 1;
      counts += counts_of(counted(request)) * alike;
      done += alike * span;
    } while (done < bytes);
    return counts;
  }

  ByteCounts counts_of(const Packet& packet) const {
    const int raw_bytes = pcie_ == nullptr ? framing_.packet_bytes(packet) : tlp_bytes(*pcie_, packet);
    return {1, Count{packet.data_flits} * kFlitBytes, static_cast<Count>(raw_bytes),
            static_cast<Count>(packet.data_flits == 0 ? raw_bytes : 0)};
  }

  const Transfer& transfer_;
  const TransferGraph& graph_;
  Framing framing_;
  const PcieParameters* pcie_;
};

Leg leg_of(const Hop& hop, LegKind kind, StageId stage, bool is_response = false) {
  return {static_cast<double>(hop.byte_counts[index(kind)].raw_bytes), stage, kind, is_response};
}

void lay_unicast(Hop& hop, const TransferGraph& graph, const Topology& topology, const Parameters& parameters,
                 Paths& paths, std::pmr::vector<Leg>& legs) {
  const DeviceId source = graph.members[hop.transfer->source];
  const DeviceId target = graph.members[hop.transfer->target];
  const std::vector<StageId>& out = paths.between(source, target);
  const std::vector<StageId>& back = paths.between(target, source);
  const bool over_pcie = topology.ports[paths[out[0]].portions[0].resource].kind == LinkKind::Pcie;
  const Packets packets(*hop.transfer, graph, parameters, over_pcie);
  const bool reads = hop.transfer->kind == TransferKind::Read;
  hop.byte_counts = {
      packets.requests(reads ? Opcode::Read : Opcode::Write),
      reads ? packets.answers(Opcode::Read) : packets.responses(parameters.gpu.writes_per_response)};
  if (legs.empty()) legs.reserve(out.size() + back.size());
  for (const StageId stage : out) legs.push_back(leg_of(hop, LegKind::Request, stage));
  for (const StageId stage : back) legs.push_back(leg_of(hop, LegKind::Answer, stage, !reads));
}

void lay_collective(Hop& hop, const TransferGraph& graph, const Parameters& parameters, Paths& paths,
                    std::pmr::vector<Leg>& legs) {
  using enum LegKind;
  const GroupPath path =
      paths.to_group(graph.members[hop.transfer->source], graph.multicast_group, graph.members);
  const Packets packets(*hop.transfer, graph, parameters, false);
  if (hop.transfer->kind == TransferKind::Multicast) {
    const ByteCounts responses = packets.responses(parameters.gpu.writes_per_response);
    hop.byte_counts = {packets.requests(Opcode::MulticastWrite), responses, responses * graph.members.size()};
    legs.insert(legs.end(), {leg_of(hop, Request, path.up), leg_of(hop, Request, path.copies),
                             leg_of(hop, Answer, path.answers, true), leg_of(hop, Other, path.down, true)});
    return;
  }
  const ByteCounts sums = packets.answers(Opcode::ReducingRead);
  hop.byte_counts = {packets.requests(Opcode::ReducingRead), sums, ByteCounts{.raw_bytes = sums.data_bytes}};
  legs.insert(legs.end(), {leg_of(hop, Request, path.up), leg_of(hop, Request, path.copies),
                           leg_of(hop, Answer, path.answers), leg_of(hop, Other, path.adders),
                           leg_of(hop, Answer, path.down)});
}

/// After the legs have moved.
void point_to_legs(Pipeline& pipeline) {
  std::size_t first = 0;
  for (Hop& hop : pipeline.hops) {
    hop.legs = std::span(pipeline.legs).subspan(first, hop.legs.size());
    first += hop.legs.size();
  }
}

}  // namespace

Pipeline pipeline_of(const Transfer& transfer, PipelineArena& arena) {
  std::pmr::vector<Hop> hops(1, &arena);
  hops[0].transfer = &transfer;
  return {.hops = std::move(hops),
          .legs = std::pmr::vector<Leg>(&arena),
          .bytes = std::max(1.0, static_cast<double>(transfer.bytes * transfer.repeats))};
}

std::vector<Pipeline> find_pipelines(const TransferGraph& graph, PipelineArena& arena) {
  std::vector<Pipeline> pipelines;
  // An all-to-all has very many transfers, and nothing to sort.
  if (std::ranges::all_of(graph.transfers, [](const Transfer& transfer) { return transfer.after.empty(); })) {
    pipelines.reserve(graph.transfers.size());
    for (const Transfer& transfer : graph.transfers) pipelines.push_back(pipeline_of(transfer, arena));
    return pipelines;
  }
  Sorter sorter(graph.transfers);
  for (const Ids& set : connected_sets(graph.transfers)) {
    Pipeline pipeline = sorter.sort(set);
    set.size() > 1 && is_chain(pipeline) ? add_chain(pipeline, arena, pipelines)
                                         : pipelines.push_back(std::move(pipeline));
  }
  return pipelines;
}

void lay(Pipeline& pipeline, const TransferGraph& graph, const Topology& topology,
         const Parameters& parameters, Paths& paths) {
  if (pipeline.laid_on == paths.edition()) return;
  std::pmr::vector<Leg>& legs = pipeline.legs;
  legs.clear();
  for (Hop& hop : pipeline.hops) hop.legs = {};
  for (Hop& hop : pipeline.hops) {
    const std::size_t first = legs.size();
    const std::size_t capacity = legs.capacity();
    if (is_to_all(hop.transfer->kind)) {
      lay_collective(hop, graph, parameters, paths, legs);
    } else {
      lay_unicast(hop, graph, topology, parameters, paths, legs);
    }
    hop.legs = std::span(legs).subspan(first);
    if (legs.capacity() != capacity) point_to_legs(pipeline);
  }
  pipeline.laid_on = paths.edition();
}

}  // namespace nvlsim
