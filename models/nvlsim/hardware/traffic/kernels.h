// What runs an algorithm's transfers on the GPUs: one of NCCL's kernels, or a plain copy. Each function gives
// the graph its packets, its chunks and its pace; docs/nccl.md has the reasons.
#pragma once

#include "nvlsim/base/protocol/transport.h"
#include "nvlsim/data/scenario/scenario.h"

namespace nvlsim {

void run_on_ring_kernel(TransferGraph& graph, Protocol protocol, const Parameters& parameters);
/// A broadcast or a reduce.
void run_on_chain_kernel(TransferGraph& graph, Protocol protocol, const Parameters& parameters);
void run_on_tree_kernel(TransferGraph& graph, Protocol protocol, const Parameters& parameters);
void run_on_nvls_kernel(TransferGraph& graph, const Parameters& parameters);
/// `own_bytes`: what each member only copies from one of its buffers to the other.
void run_on_send_kernel(TransferGraph& graph, Protocol protocol, const std::vector<std::int64_t>& own_bytes,
                        const Parameters& parameters);
void run_as_plain_copy(TransferGraph& graph, PlainCopy copy, const GpuParameters& gpu);

}  // namespace nvlsim
