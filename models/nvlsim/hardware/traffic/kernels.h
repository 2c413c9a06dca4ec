// What runs an algorithm's transfers on the GPUs: one of NCCL's kernels, an inference library's, or a plain
// copy. Each function gives the graph its packets, its chunks and its pace; docs/nccl.md has the reasons.
#pragma once

#include "nvlsim/base/protocol/transport.h"
#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim {

/// What one of NCCL's kernels loses by its channels, if a member has this much to send in a step.
Time channel_skew(std::int64_t share_bytes, const NcclParameters& nccl);

void run_on_ring_kernel(TransferGraph& graph, Protocol protocol, int channels, const Parameters& parameters);
/// A broadcast or a reduce.
void run_on_chain_kernel(TransferGraph& graph, Protocol protocol, int channels, const Parameters& parameters);
void run_on_tree_kernel(TransferGraph& graph, Protocol protocol, int channels, const Parameters& parameters);
void run_on_nvls_kernel(TransferGraph& graph, const Parameters& parameters);
/// `own_bytes`: what each member only copies from one of its buffers to the other.
void run_on_send_kernel(TransferGraph& graph, Protocol protocol, const std::vector<std::int64_t>& own_bytes,
                        const Parameters& parameters);
/// `after_time` is what other kernels add once it is done.
void run_on_inference_kernel(TransferGraph& graph, KernelKind kernel, Time after_time,
                             const Parameters& parameters);
/// A two-sided kernel passes tokens through queues whose flags travel in the data. A one-sided one writes
/// them into place.
void run_on_expert_kernel(TransferGraph& graph, const Collective& collective, bool is_two_sided,
                          const Parameters& parameters);
void run_as_plain_copy(TransferGraph& graph, PlainCopy copy, const GpuParameters& gpu);

}  // namespace nvlsim
