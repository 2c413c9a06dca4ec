#include "nvlsim/hardware/traffic/kernels.h"

#include <algorithm>
#include <utility>

#include "nvlsim/base/protocol/line_format.h"
#include "nvlsim/base/protocol/spray.h"

namespace nvlsim {
namespace {

constexpr double kKiB = 1024;

// The sizes are for each channel, and are those of NCCL's src/enqueue.cc and src/include/collectives.h.
struct ProtocolTraits {
  Lines lines;
  double slice_bytes;
  int least_slices;  // of a ring's step, so that one is on the wire while the kernel waits for the other
  Time step_time;
  double channel_gbytes_per_s;
};
constexpr double kLeastChannelBytes = 4 * kKiB;
constexpr double kLeastSendChannelBytes = 64 * kKiB;
constexpr double kSendSliceBytes = 512 * kKiB;

ProtocolTraits traits_of(Protocol protocol, const NcclParameters& nccl) {
  switch (protocol) {
    case Protocol::Ll: return {kLlLines, 32 * kKiB, 1, nccl.ll_step_time, nccl.ll_channel_gbytes_per_s};
    case Protocol::Ll128:
      return {kLl128Lines, 576'000, 1, nccl.ll128_step_time, nccl.channel_gbytes_per_s * nccl.ll128_share};
    default:
      return {{},
              static_cast<double>(nccl.simple_slice_bytes),
              2,
              nccl.simple_step_time,
              nccl.channel_gbytes_per_s};
  }
}

double byte_time_ps(double gbytes_per_s) { return kNanosecond / gbytes_per_s; }
double bytes_of(const Transfer& transfer) {
  return static_cast<double>(std::max<std::int64_t>(1, transfer.bytes));
}

struct MemberBytes {
  std::vector<double> sent;
  std::vector<double> received;
};

MemberBytes bytes_by_member(const TransferGraph& graph) {
  MemberBytes bytes{std::vector<double>(graph.members.size()), std::vector<double>(graph.members.size())};
  for (const Transfer& transfer : graph.transfers) {
    bytes.sent[transfer.source] += bytes_of(transfer);
    bytes.received[transfer.target] += bytes_of(transfer);
  }
  return bytes;
}

/// Chunks and pieces fill whole blocks on the wire.
void set_pace(Transfer& transfer, const TransferGraph& graph, double chunk_bytes, Pace pace) {
  // Pieces this short keep the kernel's bursts below a link's latency, at one wake-up for many packets.
  constexpr double kPiecePs = 32 * kNanosecond;
  constexpr double kFewestBlocks = 4;
  constexpr double kMostBlocks = 64;
  const int block_bytes = graph.block_bytes() * graph.lines.payload_bytes / graph.lines.wire_bytes;
  const double blocks = pace.send_ps == 0 ? kMostBlocks : kPiecePs / pace.send_ps / block_bytes;
  pace.piece_bytes = static_cast<int>(std::clamp(blocks, kFewestBlocks, kMostBlocks)) * block_bytes;
  transfer.pace = pace;
  transfer.chunk_bytes = (static_cast<std::int64_t>(chunk_bytes - 1) / block_bytes + 1) * block_bytes;
}

void set_nccl_pace(Transfer& transfer, const TransferGraph& graph, const NcclParameters& nccl,
                   double chunk_bytes, const Pace& pace) {
  set_pace(transfer, graph, chunk_bytes, nccl.kernel_limits ? pace : Pace{});
}

double unless_set(const NcclParameters& nccl, double chunk_bytes) {
  return nccl.chunk_bytes == kAuto ? chunk_bytes : static_cast<double>(nccl.chunk_bytes);
}

void use_kernel_packets(TransferGraph& graph, const GpuParameters& gpu) {
  graph.packet_bytes = gpu.kernel_packet_bytes;
  graph.always_masked = kernel_requests_are_masked(gpu);
}

ProtocolTraits use_protocol(TransferGraph& graph, Protocol protocol, const Parameters& parameters) {
  use_kernel_packets(graph, parameters.gpu);
  const ProtocolTraits traits = traits_of(protocol, parameters.nccl);
  graph.lines = traits.lines;
  return traits;
}

/// Calls `set(transfer, channels)`. The busiest member's transfers split the channels, and a short one takes
/// fewer than its share.
template <class Set>
void deal_out_channels(TransferGraph& graph, int channels, Set set) {
  std::vector<int> sends(graph.members.size());
  for (const Transfer& transfer : graph.transfers) ++sends[transfer.source];
  const double share = static_cast<double>(channels) / std::ranges::max(sends);
  for (Transfer& transfer : graph.transfers)
    set(transfer, std::min(share, std::max(1.0, bytes_of(transfer) / kLeastChannelBytes)));
}

/// A pipeline through a chain or a tree needs many chunks to fill, so it cuts them finer than a ring does.
void run_pipelined(TransferGraph& graph, Protocol protocol, int all_channels, const Parameters& parameters,
                   double sending_share) {
  constexpr double kChunks = 64;
  constexpr double kSmallestBytes = 8 * kKiB;
  const NcclParameters& nccl = parameters.nccl;
  const ProtocolTraits traits = use_protocol(graph, protocol, parameters);
  deal_out_channels(graph, all_channels, [&](Transfer& transfer, double channels) {
    set_nccl_pace(transfer, graph, nccl,
                  std::min(unless_set(nccl, channels * traits.slice_bytes),
                           std::max(kSmallestBytes, bytes_of(transfer) / kChunks)),
                  {.send_ps = byte_time_ps(channels * traits.channel_gbytes_per_s * sending_share),
                   .gpu_ps = byte_time_ps(nccl.channels * traits.channel_gbytes_per_s * sending_share),
                   .step_time = traits.step_time});
  });
}

/// NCCL halves an NVLS channel's chunk while a member's share is too few of them.
double nvls_chunk_bytes(double share_bytes, int channels) {
  double chunk_bytes = channels * 128 * kKiB;
  for (const int fewest : {64, 8, 2}) chunk_bytes /= share_bytes < fewest * chunk_bytes ? 2 : 1;
  return chunk_bytes;
}

}  // namespace

/// The last of n blocks, each with a delay of its own, lies about 1 - 1/n of the way to the worst.
Time channel_skew(std::int64_t share_bytes, const NcclParameters& nccl) {
  const double channels =
      std::clamp<double>(static_cast<double>(share_bytes) / kLeastChannelBytes, 1, nccl.channels);
  return nccl.kernel_limits ? std::llround(static_cast<double>(nccl.channel_skew_time) * (1 - 1 / channels))
                            : 0;
}

void run_on_ring_kernel(TransferGraph& graph, Protocol protocol, int all_channels,
                        const Parameters& parameters) {
  const NcclParameters& nccl = parameters.nccl;
  const ProtocolTraits traits = use_protocol(graph, protocol, parameters);
  deal_out_channels(graph, all_channels, [&](Transfer& transfer, double channels) {
    const double send_ps = byte_time_ps(channels * traits.channel_gbytes_per_s);
    const double slice_bytes =
        std::min(channels * traits.slice_bytes,
                 std::max(kLeastChannelBytes, bytes_of(transfer) / traits.least_slices));
    // The threads that copy the last step out have that step's own bytes to send as well.
    set_nccl_pace(transfer, graph, nccl, unless_set(nccl, slice_bytes),
                  {.send_ps = send_ps,
                   .gpu_ps = byte_time_ps(nccl.channels * traits.channel_gbytes_per_s),
                   .copy_out_ps = 2 * send_ps,
                   .step_time = traits.step_time,
                   .fence_time = protocol == Protocol::Simple ? nccl.simple_fence_time : 0});
  });
}

void run_on_chain_kernel(TransferGraph& graph, Protocol protocol, int channels,
                         const Parameters& parameters) {
  run_pipelined(graph, protocol, channels, parameters, 1);
}

/// As in a ring's last step, the threads add up or copy out as much as they send.
void run_on_tree_kernel(TransferGraph& graph, Protocol protocol, int channels, const Parameters& parameters) {
  run_pipelined(graph, protocol, channels, parameters, 0.5);
}

void run_on_nvls_kernel(TransferGraph& graph, const Parameters& parameters) {
  const NcclParameters& nccl = parameters.nccl;
  use_kernel_packets(graph, parameters.gpu);
  for (Transfer& transfer : graph.transfers) {
    const bool reduces = transfer.kind == TransferKind::ReducingRead;
    const double chunk_bytes = nvls_chunk_bytes(bytes_of(transfer), nccl.nvls_channels);
    // Every member copies all shares in and out, so one share gets a part of a stage's time.
    const double share_ps =
        static_cast<double>(graph.members.size()) *
        (byte_time_ps(nccl.nvls_gbytes_per_s) + static_cast<double>(nccl.nvls_chunk_time) / chunk_bytes);
    set_nccl_pace(transfer, graph, nccl, std::min(chunk_bytes, unless_set(nccl, chunk_bytes)),
                  {.copy_in_ps = reduces ? share_ps : 0,
                   .send_ps = share_ps,
                   .gpu_ps = share_ps / 2,  // for each of its two transfers
                   .copy_out_ps = reduces ? 0 : share_ps,
                   .step_time = nccl.nvls_step_time});
  }
}

/// A member shares its kernel among its peers by their bytes.
void run_on_send_kernel(TransferGraph& graph, Protocol protocol, const std::vector<std::int64_t>& own_bytes,
                        const Parameters& parameters) {
  const NcclParameters& nccl = parameters.nccl;
  const ProtocolTraits traits = use_protocol(graph, protocol, parameters);
  const auto [sent, received] = bytes_by_member(graph);
  for (Transfer& transfer : graph.transfers) {
    const double bytes = bytes_of(transfer);
    const double channels = std::clamp<double>(bytes / kLeastSendChannelBytes, 1, nccl.channels);
    const double kernel_share =
        bytes / (sent[transfer.source] + static_cast<double>(own_bytes[transfer.source]));
    const double slice_bytes =
        std::min(kernel_share * nccl.channels * kSendSliceBytes, bytes / traits.least_slices);
    set_nccl_pace(
        transfer, graph, nccl, unless_set(nccl, std::max(kLeastChannelBytes, slice_bytes)),
        {.send_ps = std::max(byte_time_ps(nccl.p2p_send_gbytes_per_s) * sent[transfer.source] / bytes,
                             byte_time_ps(channels * traits.channel_gbytes_per_s)),
         .gpu_ps = byte_time_ps(nccl.p2p_send_gbytes_per_s),
         .copy_out_ps = byte_time_ps(nccl.p2p_copy_gbytes_per_s) *
                        (received[transfer.target] + static_cast<double>(own_bytes[transfer.target])) / bytes,
         .step_time = protocol == Protocol::Simple ? nccl.p2p_step_time : traits.step_time});
  }
}

void run_on_inference_kernel(TransferGraph& graph, KernelKind kernel, Time after_time,
                             const Parameters& parameters) {
  // A thread multicasts each sum as it comes.
  constexpr double kMultimemChunks = 32;
  const InferenceParameters& inference = parameters.inference;
  const std::int64_t peers = std::ssize(graph.members) - 1;
  use_kernel_packets(graph, parameters.gpu);
  for (Transfer& transfer : graph.transfers) {
    Pace pace;
    double chunk_bytes = bytes_of(transfer);
    if (transfer.is_flag) {
      const bool follows_stores = transfer.phase > 0 && kernel != KernelKind::OneShotPull;
      pace.step_time = peers * inference.peer_time + (follows_stores ? inference.fence_time : 0);
    } else if (is_to_all(transfer.kind)) {
      pace.send_ps = static_cast<double>(peers + 1) * byte_time_ps(inference.multimem_gbytes_per_s);
      pace.gpu_ps = pace.send_ps / 2;
      chunk_bytes = std::max(kLeastChannelBytes, chunk_bytes / kMultimemChunks);
    } else if (transfer.kind == TransferKind::Read) {
      pace.send_ps = byte_time_ps(inference.read_gbytes_per_s);
    } else if (kernel == KernelKind::OneShotPush) {
      pace.step_time = peers * inference.peer_time;
      pace.copy_out_ps = static_cast<double>(peers) * byte_time_ps(inference.memory_gbytes_per_s);
    }
    if (transfer.phase == graph.phases - 1) pace.step_time += after_time;
    set_nccl_pace(transfer, graph, parameters.nccl, chunk_bytes, pace);
  }
}

void run_on_expert_kernel(TransferGraph& graph, const Collective& collective, bool is_two_sided,
                          const Parameters& parameters) {
  const ExpertParameters& experts = parameters.experts;
  use_kernel_packets(graph, parameters.gpu);
  if (is_two_sided) graph.lines = kLl128Lines;
  const auto [sent, received] = bytes_by_member(graph);
  for (Transfer& transfer : graph.transfers) {
    const double bytes = bytes_of(transfer);
    Pace pace;
    if (is_two_sided) {
      pace.gpu_ps = byte_time_ps(experts.send_gbytes_per_s);
      pace.send_ps =
          std::max(byte_time_ps(experts.peer_gbytes_per_s), pace.gpu_ps * sent[transfer.source] / bytes);
      // The sum begins once the last has arrived.
      const double summed = std::max(static_cast<double>(collective.summed_bytes), received[transfer.target]);
      if (collective.kernel == KernelKind::Combine)
        pace.copy_out_ps = byte_time_ps(experts.sum_gbytes_per_s) * summed / bytes;
    }
    set_nccl_pace(transfer, graph, parameters.nccl, bytes, pace);
  }
}

void run_as_plain_copy(TransferGraph& graph, PlainCopy copy, const GpuParameters& gpu) {
  // A copy through the host passes a buffer of about this size.
  constexpr double kBounceBytes = 1024 * kKiB;
  graph.packet_bytes = gpu.copy_packet_bytes;
  if (!copy.by_copy_engine) use_kernel_packets(graph, gpu);
  for (Transfer& transfer : graph.transfers) {
    set_pace(transfer, graph, kBounceBytes,
             {.send_ps = copy.by_copy_engine ? byte_time_ps(gpu.copy_gbytes_per_s) : 0});
    if (!copy.reads) continue;
    transfer.kind = TransferKind::Read;
    std::swap(transfer.source, transfer.target);
    std::swap(transfer.placement.source_offset, transfer.placement.target_offset);
  }
}

}  // namespace nvlsim
