#!/usr/bin/env bash
# Measures the simulator's speed and memory against the targets in docs/speed.md, and exits 1 if one is missed.
# Usage: scripts/benchmark.sh [REPEATS]
# Times are CPU seconds of the whole process, user and system, and the best of REPEATS runs (3).
set -euo pipefail
cd "$(dirname "$0")/.."
export LC_ALL=C

repeats=${1:-3}
if [[ ! $repeats =~ ^[1-9][0-9]?$ ]]; then
  echo "REPEATS is '$repeats'; expected a number from 1 to 99" >&2
  exit 2
fi

scripts/setup.sh build benchmark
scripts/run.sh --version >/dev/null
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
g++ -O2 -std=c++17 testbenches/benchmarks/ns3_switch.cc -o "$scratch/ns3_switch" \
  -lns3-core -lns3-network -lns3-point-to-point

calculate() { awk "BEGIN { printf \"%.${2:-6}f\", $1 }"; }

# measure NAME COMMAND...: one run. It keeps NAME's least CPU time, and its peak memory and packets delivered.
declare -A cpu_s peak_mb packets
measure() {
  local name=$1 TIMEFORMAT='%3U + %3S' seconds
  # The shell's clock is ten times finer than that of GNU time.
  if ! { time /usr/bin/time -f %M -o "$scratch/kb" "${@:2}" >"$scratch/out" 2>"$scratch/errors"; } 2>"$scratch/cpu"; then
    echo "${*:2} failed:" | cat - "$scratch/errors" >&2
    exit 2
  fi
  seconds=$(calculate "$(<"$scratch/cpu")")
  cpu_s[$name]=$(calculate "($seconds < ${cpu_s[$name]:-1e9} ? $seconds : ${cpu_s[$name]:-1e9})" 3)
  peak_mb[$name]=$(calculate "$(<"$scratch/kb") * 1024 / 1e6" 0)
  packets[$name]=$(sed -nE 's/^([0-9]+)$/\1/p; s/.*"packets_delivered": ?([0-9]+).*/\1/p' "$scratch/out")
}
simulate() { measure "$1" build/bin/nvlsim "${@:2}" --json; }

# relative_speed NAME OTHER: in packets for each CPU second.
relative_speed() { calculate "(${packets[$1]} / ${cpu_s[$1]}) / (${packets[$2]} / ${cpu_s[$2]})" 3; }
rate() { calculate "${packets[$1]} / ${cpu_s[$1]} / 1e6" 3; }

# report LABEL VALUE [TARGET], where a target is such as '>= 8'.
missed=0
report() {
  local verdict=""
  if (($# == 3)); then
    verdict=met
    [[ $(calculate "($2 $3)" 0) == 1 ]] || verdict=MISSED missed=1
  fi
  printf '%-64s %8s  %-8s %s\n' "$1" "$2" "${3:-}" "$verdict"
}

crossbar=(traffic uniform --system crossbar --set topology.gpus=72 --load 0.5 --payload 256)
# Long enough to outweigh start-up. The codes of later generations are slow to run on real bits.
bit_duration=([1]=30us [2]=30us [3]=30us [4]=15us [5]=1us)
# The runs take turns, so that a busy spell of the machine falls on both sides of a ratio.
for ((repeat = 0; repeat < repeats; repeat++)); do
  measure ns3 "$scratch/ns3_switch"
  simulate crossbar "${crossbar[@]}"
  for generation in 1 2 3 4 5; do
    simulate "packet$generation" "${crossbar[@]}" --set link.generation=$generation
    simulate "bit$generation" "${crossbar[@]}" --set link.generation=$generation --fidelity bit \
      --duration "${bit_duration[generation]}"
  done
  simulate noisy "${crossbar[@]}" --set link.generation=5 --set link.ber=1e-6
done

report "ns-3, 72 hosts on one switch: million packets per CPU second" "$(rate ns3)"
report "nvlsim, 72 GPUs on one switch: million packets per CPU second" "$(rate crossbar)"
report "  against ns-3" "$(relative_speed crossbar ns3)" '>= 8'
report "  peak memory, MB" "${peak_mb[crossbar]}" '< 100'
for generation in 1 2 3 4 5; do
  target=()
  ((generation > 3)) || target=('>= 0.1')
  report "Bit level against packet level, generation $generation" \
    "$(relative_speed "bit$generation" "packet$generation")" "${target[@]}"
done
report "Generation 5 at link.ber=1e-6 against error-free" "$(relative_speed noisy packet5)" '>= 0.5'

simulate nvl576 bench alltoall -b 576K --system gb200-nvl576 --fidelity packet
report "All-to-all on gb200-nvl576, packet level, one run: CPU seconds" "${cpu_s[nvl576]}"
report "  peak memory, MB" "${peak_mb[nvl576]}" '< 4000'
exit $missed
