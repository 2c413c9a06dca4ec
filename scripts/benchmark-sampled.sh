#!/usr/bin/env bash
# Measures the sampled level against the targets in docs/sampled.md, and exits 1 if one is missed.
# Usage: scripts/benchmark-sampled.sh [--whole]
# With --whole, the packet level runs all of the 70B step, which takes half an hour. Otherwise it runs two of the
# step's all-reduces, and its time is scaled up by the packets.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/run.sh --version >/dev/null
# shellcheck source=scripts/benchmark-helpers.sh
source scripts/benchmark-helpers.sh

dense=traces/dense-70b-step.tar.gz
printf 'op,size,ranks\nall_reduce,64M,0-3\nall_reduce,64M,4-7\n' >"$scratch/part.csv"
[[ ${1:-} == --whole ]] && as_packets=$dense || as_packets=$scratch/part.csv
simulate packet run "$as_packets" --fidelity packet
for _ in 1 2 3; do
  simulate sampled run $dense --fidelity sampled
  for step in dense-70b decode-70b moe; do
    simulate "flow-$step" run "traces/$step-step.tar.gz" --fidelity flow
    simulate "auto-$step" run "traces/$step-step.tar.gz"
  done
done

build/bin/nvlsim trace generate training --tp 8 --dp 9 --microbatches 4 --out "$scratch/step72" >/dev/null 2>&1
simulate rack run "$scratch/step72" --system gb200-nvl72 --fidelity sampled
simulate zoom run "$scratch/step72" --system gb200-nvl72 --zoom 1.2s --vcd "$scratch/zoom.vcd"
cat >"$scratch/campaign.toml" <<EOT
command = "run $PWD/$dense --baseline"
seeds = 24

[[fault]]
kind = "ber"
target = "gpu*.link*.rx"
ber = { log_uniform = [1e-5, 1e-3] }
EOT
measure campaign build/bin/nvlsim campaign "$scratch/campaign.toml"

report "The 70B step: packet over sampled" "$(relative_speed sampled packet)" '>= 500'
for step in dense-70b decode-70b moe; do
  report "The $step step: auto over flow" "$(relative_time "auto-$step" "flow-$step")" '<= 3'
done
report "A step of 72 GPUs on gb200-nvl72, sampled: CPU seconds" "${cpu_s[rack]}" '< 60'
report "  peak memory, MB" "${peak_mb[rack]}" '< 2000'
report "  with a zoom into its middle, CPU seconds" "${cpu_s[zoom]}" '< 30'
report "24 trials of the 70B step with a noisy link, CPU seconds" "${cpu_s[campaign]}" '< 600'
exit $missed
