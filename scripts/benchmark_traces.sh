#!/usr/bin/env bash
# Measures the CPU time and peak memory of reading large traces, each at two sizes a factor of ten apart.
# It needs a built nvlsim, GNU time, and 1.1 GB in the temporary folder.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# kineto OPERATIONS KERNELS: before each all-reduce, so many compute kernels with their host events.
kineto() {
  awk -v operations="$1" -v kernels="$2" '
    function event(category, name, thread, start, duration, arguments) {
      printf "{\"ph\": \"X\", \"cat\": \"%s\", \"name\": \"%s\", \"pid\": 4037, \"tid\": %d, ", category, name, thread
      printf "\"ts\": %.3f, \"dur\": %.3f, \"args\": {\"External id\": %d, %s}},\n", start, duration, id, arguments
    }
    function kernel(name, stream, arguments) {
      link = "\"correlation\": " ++id
      event("cuda_runtime", "cudaLaunchKernel", 4037, now - 100, 4, "\"cbid\": 211, " link)
      event("kernel", name, stream, now, 19.5, "\"stream\": " stream ", " link ", " arguments)
      now += 20
    }
    BEGIN {
      now = 4458676524648.797
      print "{\"distributedInfo\": {\"rank\": 0, \"world_size\": 2}, \"traceEvents\": ["
      for (i = 0; i < operations; i++) {
        for (k = 0; k < kernels; k++) {
          event("cpu_op", "aten::mm", 4037, now - 110, 18, "\"Input Dims\": [[4096, 8192], [8192, 1024]]")
          kernel("sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n", 7, "\"grid\": [132, 1, 1], \"block\": [384, 1, 1]")
        }
        kernel("ncclDevKernel_AllReduce_Sum_bf16_RING_LL", 20, "\"Collective name\": \"allreduce\", " \
               "\"In msg nelems\": 4194304, \"dtype\": \"BFloat16\", \"Process Group Ranks\": \"[0, 1]\"")
      }
      print "{}]}"
    }'
}

nccl_log() {
  awk -v operations="$1" 'BEGIN {
    for (i = 0; i < operations * 8; i++) {
      printf "host:%d:1 [%d] NCCL INFO AllReduce: opCount 0 sendbuff 0x7f0000 recvbuff 0x7f0000 ", 100 + i % 8, i % 8
      print "count 4194304 datatype 9 op 0 root 0 comm 0x55e290 [nranks=8] stream 0x55e291"
    }
  }'
}

# measure LABEL NVLSIM_ARGUMENTS...
measure() {
  /usr/bin/time -f '%U %S %M' -o "$scratch/cost" build/bin/nvlsim trace "${@:2}" "$scratch/trace" &>/dev/null
  awk -v label="$1" -v bytes="$(du -sb "$scratch/trace" | cut -f 1)" \
    '{ printf "%-52s %8.0f %8.2f %8.0f\n", label, bytes / 1e6, $1 + $2, $3 * 1024 / 1e6 }' "$scratch/cost"
}

printf '%-52s %8s %8s %8s\n' trace "file MB" "CPU s" "peak MB"
for operations in 9000 90000; do
  kineto $operations 20 >"$scratch/trace"
  measure "Kineto, $operations collectives, 20 kernels before each" info
done
for operations in 210000 2100000; do
  kineto $operations 0 >"$scratch/trace"
  measure "Kineto, $operations collectives and nothing else" info
done
for operations in 20000 200000; do
  nccl_log $operations >"$scratch/trace"
  measure "NCCL log, 8 ranks, $operations collectives" info
  measure "  the same, matched and written as Chakra" convert --out "$scratch/out"
done
