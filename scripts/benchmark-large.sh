#!/usr/bin/env bash
# Measures the largest systems and jobs against the targets in docs/speed.md, and exits 1 if one is missed.
# Usage: scripts/benchmark-large.sh
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/run.sh --version >/dev/null
# shellcheck source=scripts/benchmark-helpers.sh
source scripts/benchmark-helpers.sh

experts=(trace generate training --hidden 7168 --ffn-hidden 2048 --top-k 8 --expert-skew 0.5 --tp 1)
rack=("${experts[@]}" --dp 72 --ep 72 --experts 288)
pod=("${experts[@]}" --dp 576 --ep 576 --experts 576)
generate() { build/bin/nvlsim "${@:2}" --out "$scratch/$1" >/dev/null 2>&1; }

# refuse NAME ARGUMENTS...: as measure, for a command that has to be refused for a limit.
refuse() {
  # shellcheck disable=SC2016
  measure "$1" bash -c '"$@" 2>&1 | grep -q "than the limit of"' - build/bin/nvlsim "${@:2}"
}

small=(build/bin/nvlsim bench all_reduce -b 1K --system gb200-nvl576 --threads 1)
measure small "${small[@]}"
measure small-json "${small[@]}" --json
measure small-flow "${small[@]}" --fidelity flow

generate rack "${rack[@]}" --layers 58 --microbatches 4
simulate rack-flow run "$scratch/rack" --system gb200-nvl72 --fidelity flow
simulate rack-auto run "$scratch/rack" --system gb200-nvl72

for layers in 2 8; do
  generate pod "${pod[@]}" --layers $layers
  simulate pod-$layers run "$scratch/pod" --system gb200-nvl576 --fidelity flow
done

refuse generated "${pod[@]}" --layers 58 --microbatches 4 --out "$scratch/refused"
# A group of 4096 takes the steps of these 8 ranks past the limit.
generate large trace generate training --layers 1100
echo "{\"1\": [$(seq -s, 0 4095)]}" >"$scratch/large/groups.json"
refuse read trace convert "$scratch/large" --out "$scratch/refused"

report_small() {
  report "$2: CPU seconds" "${cpu_s[$1]}" '< 1'
  report "  peak memory, MB" "${peak_mb[$1]}" '< 300'
}
report_small small "A 1 KiB all-reduce on gb200-nvl576"
report_small small-json "The same with --json"
report_small small-flow "The same as flows"
report "A step with experts on gb200-nvl72, as flows: CPU seconds" "${cpu_s[rack-flow]}" '< 15'
report "  with auto, CPU seconds" "${cpu_s[rack-auto]}" '< 120'
report "8 layers with experts on gb200-nvl576, as flows: CPU seconds" "${cpu_s[pod-8]}" '< 60'
report "  peak memory, MB" "${peak_mb[pod-8]}" '< 2000'
report "  growth with each layer, MB" "$(calculate "(${peak_mb[pod-8]} - ${peak_mb[pod-2]}) / 6" 0)"
report "Refusing to generate a step past the limits: CPU seconds" "${cpu_s[generated]}" '< 1'
report "Refusing to read a trace past the limits: CPU seconds" "${cpu_s[read]}" '< 1'
exit $missed
