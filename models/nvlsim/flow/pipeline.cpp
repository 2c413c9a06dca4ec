#include "nvlsim/flow/pipeline.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "nvlsim/pcie/framing.h"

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
    // Going backwards from the end of a ring leaves a strand that lags in front.
    for (const std::uint32_t n : set) {
      for (const Dependency& dependency : binding_dependencies(transfers_[n])) {
        if (dependency.lag > 0) visit(dependency.transfer, pipeline);
      }
    }
    for (const std::uint32_t n : set) visit(n, pipeline);
    for (Strand& strand : pipeline.strands) {
      for (Dependency& dependency : strand.after) dependency.transfer = positions_[dependency.transfer];
      pipeline.bytes =
          std::max(pipeline.bytes, static_cast<double>(strand.transfer->bytes * strand.transfer->repeats));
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
    positions_[n] = static_cast<std::uint32_t>(pipeline.strands.size());
    pipeline.strands.push_back({.transfer = &transfers_[n], .after = std::move(after)});
  }

  static void require_plain_ring(const Pipeline& pipeline) {
    const std::size_t count = pipeline.strands.size();
    for (std::size_t n = 0; n < count; ++n) {
      const std::vector<Dependency>& after = pipeline.strands[n].after;
      if (after.size() != 1 || after[0].transfer != (n + count - 1) % count || (n == 0 && after[0].lag == 0))
        throw std::logic_error(
            "the flow level has no closed form for a cycle of transfers that is not a ring");
    }
  }

  const std::vector<Transfer>& transfers_;
  Ids positions_;
};

/// Cuts a transfer up as the packetizer does. Every chunk starts on a block.
class Packing {
 public:
  /// `pcie` is null on NVLink.
  Packing(const Transfer& transfer, const TransferGraph& graph, const PcieParameters* pcie)
      : transfer_(transfer), graph_(graph), pcie_(pcie) {}

  Cargo packets(Opcode opcode) const {
    return sum_over_chunks(transfer_, graph_.lines, [&](std::int64_t bytes) { return cut(opcode, bytes); });
  }

  /// The last packet of a chunk asks for its response at once.
  Cargo responses(int writes_per_response) const {
    return sum_over_chunks(transfer_, graph_.lines, [&](std::int64_t bytes) {
      const Count writes = cut(Opcode::Write, bytes).packets;
      return one(Opcode::Response, 0, 0) * ((writes + writes_per_response - 1) / writes_per_response);
    });
  }

 private:
  Cargo cut(Opcode opcode, std::int64_t bytes) const {
    if (bytes == 0) return one(opcode, 0, 0);
    Cargo cargo = one(opcode, 0, graph_.packet_bytes) * (bytes / graph_.packet_bytes);
    for (std::int64_t done = bytes - bytes % graph_.packet_bytes; done < bytes;) {
      const int span = packet_span(done, bytes - done, graph_.packet_bytes);
      cargo += one(opcode, done, span);
      done += span;
    }
    return cargo;
  }

  Cargo one(Opcode opcode, std::uint64_t address, int bytes) const {
    Packet packet{.opcode = opcode};
    packet.set_span(address, bytes);
    packet.has_byte_enables =
        !is_response(opcode) && (packet.has_byte_enables || (graph_.always_masked && packet.data_flits > 0));
    const int raw_bytes = pcie_ == nullptr ? packet.wire_flits() * kFlitBytes : tlp_bytes(*pcie_, packet);
    return {1, Count{packet.data_flits} * kFlitBytes, static_cast<Count>(raw_bytes),
            static_cast<Count>(packet.data_flits == 0 ? raw_bytes : 0)};
  }

  const Transfer& transfer_;
  const TransferGraph& graph_;
  const PcieParameters* pcie_;
};

void lay_unicast(Strand& strand, const TransferGraph& graph, const Topology& topology,
                 const Parameters& parameters, Paths& paths) {
  const DeviceId source = graph.members[strand.transfer->source];
  const DeviceId target = graph.members[strand.transfer->target];
  const std::vector<StageId> out = paths.between(source, target);
  const bool over_pcie = topology.ports[paths[out[0]].portions[0].resource].kind == LinkKind::Pcie;
  const Packing packing(*strand.transfer, graph, over_pcie ? &parameters.pcie : nullptr);
  const bool reads = strand.transfer->kind == TransferKind::Read;
  const Cargo requests = packing.packets(reads ? Opcode::Read : Opcode::Write);
  const Cargo answers =
      reads ? packing.packets(Opcode::DataResponse) : packing.responses(parameters.gpu.writes_per_response);
  strand.delivered = reads ? answers : requests;
  for (const StageId stage : out) strand.legs.push_back({requests, stage, false});
  for (const StageId stage : paths.between(target, source)) strand.legs.push_back({answers, stage, !reads});
}

void lay_collective(Strand& strand, const TransferGraph& graph, const Parameters& parameters, Paths& paths) {
  const GroupPath path =
      paths.to_group(graph.members[strand.transfer->source], graph.multicast_group, graph.members);
  const Packing packing(*strand.transfer, graph, nullptr);
  if (strand.transfer->kind == TransferKind::Multicast) {
    const Cargo writes = strand.delivered = packing.packets(Opcode::MulticastWrite);
    const Cargo responses = packing.responses(parameters.gpu.writes_per_response);
    strand.legs = {{writes, path.up, false},
                   {writes, path.copies, false},
                   {responses, path.answers, true},
                   {responses * graph.members.size(), path.down, true}};
    return;
  }
  const Cargo reads = packing.packets(Opcode::ReducingRead);
  const Cargo sums = strand.delivered = packing.packets(Opcode::Sum);
  strand.legs = {{reads, path.up, false},
                 {reads, path.copies, false},
                 {sums, path.answers, false},
                 {{.raw_bytes = sums.data_bytes}, path.adders, false},
                 {sums, path.down, false}};
}

}  // namespace

std::vector<Pipeline> find_pipelines(const TransferGraph& graph) {
  Sorter sorter(graph.transfers);
  std::vector<Pipeline> pipelines;
  for (const Ids& set : connected_sets(graph.transfers)) pipelines.push_back(sorter.sort(set));
  return pipelines;
}

void lay(Pipeline& pipeline, const TransferGraph& graph, const Topology& topology,
         const Parameters& parameters, Paths& paths) {
  if (pipeline.laid_on == paths.edition()) return;
  for (Strand& strand : pipeline.strands) {
    strand.legs.clear();
    if (is_to_all(strand.transfer->kind)) {
      lay_collective(strand, graph, parameters, paths);
    } else {
      lay_unicast(strand, graph, topology, parameters, paths);
    }
  }
  pipeline.laid_on = paths.edition();
}

}  // namespace nvlsim
