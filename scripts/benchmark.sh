#!/usr/bin/env bash
# Measures the simulator's speed and memory against the targets in docs/speed.md, and exits 1 if one is missed.
# Usage: scripts/benchmark.sh [REPEATS]
# Times are CPU seconds of the whole process, user and system, and the best of REPEATS runs (3); NVL576 runs once.
set -euo pipefail
cd "$(dirname "$0")/.."

repeats=${1:-3}
if [[ ! $repeats =~ ^[1-9][0-9]?$ ]]; then
  echo "REPEATS is '$repeats'; expected a number from 1 to 99" >&2
  exit 2
fi

scripts/setup.sh build benchmark
scripts/run.sh --version >/dev/null
# shellcheck source=scripts/benchmark-helpers.sh
source scripts/benchmark-helpers.sh
g++ -O2 -std=c++17 testbenches/benchmarks/ns3_switch.cc -o "$scratch/ns3_switch" \
  -lns3-core -lns3-network -lns3-point-to-point

crossbar=(traffic uniform --system crossbar --set topology.gpus=72 --load 0.5 --payload 256 --duration 150us)
ring=(bench all_reduce --algorithm ring --protocol simple --fidelity packet)
alltoall=(bench alltoall --fidelity packet)
sendrecv=(bench sendrecv --fidelity packet)
small=(bench all_reduce -b 1K --fidelity packet)
# Long enough to outweigh start-up. The codes of later generations are slow to run on real bits.
bit_duration=([1]=30us [2]=30us [3]=30us [4]=15us [5]=1us)
printf 'op,size,compute_us\nall_reduce,1M,0\nall_reduce,1M,%d\n' 0 >"$scratch/no_pause.csv"
printf 'op,size,compute_us\nall_reduce,1M,0\nall_reduce,1M,%d\n' 3600000000 >"$scratch/idle_hour.csv"

# report_threads LABEL NAME TARGET. The serial share is Karp and Flatt's, which takes in every cost of sharing.
report_threads() {
  local gain serial
  gain=$(calculate "${wall_s[$2]} / ${wall_s[$2_on_two]}" 2)
  serial=$(calculate "($gain < 2 ? 2 / $gain - 1 : 0)" 2)
  report "Two threads against one: $1" "$gain" "$3"
  report "  its serial share" "$serial"
  report "  which by Amdahl's law gives 16 cores" "$(calculate "1 / ($serial + (1 - $serial) / 16)" 1)"
}

# The runs take turns, so that a busy spell of the machine falls on both sides of a ratio.
for ((repeat = 0; repeat < repeats; repeat++)); do
  measure ns3 "$scratch/ns3_switch"
  simulate crossbar "${crossbar[@]}"
  threads=2 simulate crossbar_on_two "${crossbar[@]}"
  simulate ring "${ring[@]}" -b 16M --system hgx-h100
  simulate tenfold_ring "${ring[@]}" -b 160M --system hgx-h100
  threads=2 simulate tenfold_ring_on_two "${ring[@]}" -b 160M --system hgx-h100
  simulate alltoall72 "${alltoall[@]}" -b 18M --system gb200-nvl72
  threads=2 simulate alltoall72_on_two "${alltoall[@]}" -b 18M --system gb200-nvl72
  simulate ring8 "${ring[@]}" -b 16M --system hgx-b200
  simulate sendrecv8 "${sendrecv[@]}" -b 32M --system hgx-b200
  simulate alltoall8 "${alltoall[@]}" -b 32M --system hgx-b200
  for trace in no_pause idle_hour; do
    simulate $trace run "$scratch/$trace.csv" --system hgx-h100 --fidelity packet --set link.ber=1e-12
  done
  simulate small8 "${small[@]}" --system hgx-h100
  simulate small72 "${small[@]}" --system gb200-nvl72
  for generation in 1 2 3 4 5; do
    simulate "packet$generation" "${crossbar[@]}" --set link.generation=$generation
    simulate "bit$generation" "${crossbar[@]}" --set link.generation=$generation --fidelity bit \
      --duration "${bit_duration[generation]}"
  done
  simulate noisy "${crossbar[@]}" --set link.generation=5 --set link.ber=1e-6
done
# These take minutes, which is long enough to even such spells out.
simulate sendrecv576 "${sendrecv[@]}" -b 4M --system gb200-nvl576
simulate alltoall576 "${alltoall[@]}" -b 576K --system gb200-nvl576
simulate ring576 "${ring[@]}" -b 1152K --system gb200-nvl576

report "ns-3, 72 hosts on one switch: million packets per CPU second" "$(rate ns3)"
report "nvlsim, 72 GPUs on one switch: million packets per CPU second" "$(rate crossbar)"
report "  against ns-3" "$(relative_speed crossbar ns3)" '>= 10'
report "  on two threads, by the wall clock" \
  "$(calculate "${packets[crossbar]} / ${wall_s[crossbar_on_two]} / (${packets[ns3]} / ${wall_s[ns3]})" 2)" '>= 14'
report "  peak memory, MB" "${peak_mb[crossbar]}" '< 100'
report_threads "an all-to-all on gb200-nvl72" alltoall72 '>= 1.6'
report_threads "a ring all-reduce on hgx-h100" tenfold_ring '>= 1.4'
report "Ring all-reduce on hgx-h100, against that packet rate" "$(relative_speed ring crossbar)" '>= 0.5'
report "All-to-all on gb200-nvl72, against that packet rate" "$(relative_speed alltoall72 crossbar)" '>= 0.5'
report "Cost of a packet on gb200-nvl576 against hgx-b200: send and receive" \
  "$(relative_speed sendrecv8 sendrecv576)" '<= 3'
report "  ring all-reduce" "$(relative_speed ring8 ring576)" '<= 3'
report "  all-to-all" "$(relative_speed alltoall8 alltoall576)" '<= 3'
report "  peak memory of that all-to-all, MB" "${peak_mb[alltoall576]}" '< 4000'
report "Ten times the bytes: time" "$(relative_time tenfold_ring ring)" '<= 11'
report "  memory" "$(calculate "${peak_mb[tenfold_ring]} / ${peak_mb[ring]}" 2)" '<= 1.1'
report "Two all-reduces an idle hour apart, against back to back" "$(relative_time idle_hour no_pause)" '<= 1.2'
report "A small run on hgx-h100, CPU seconds" "${cpu_s[small8]}" '<= 0.1'
report "  on gb200-nvl72" "${cpu_s[small72]}" '<= 1'
for generation in 1 2 3 4 5; do
  target=()
  ((generation > 3)) || target=('>= 0.1')
  report "Bit level against packet level, generation $generation" \
    "$(relative_speed "bit$generation" "packet$generation")" "${target[@]}"
done
report "Generation 5 at link.ber=1e-6 against error-free" "$(relative_speed noisy packet5)" '>= 0.5'
scripts/benchmark-large.sh || missed=$?
exit $missed
