#!/usr/bin/env bash
# Measures the sweep runner against the targets in docs/studies.md, and exits 1 if one is missed. It goes by the
# wall clock, so it needs two idle cores. Usage: scripts/benchmark_sweep.sh [NVLSIM]
set -euo pipefail
export LC_ALL=C
root=$(realpath "$(dirname "$0")/..")
(($#)) || "$root/scripts/run.sh" --version >/dev/null
nvlsim=$(realpath "${1:-$root/build/bin/nvlsim}")

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

# measure POINTS DURATION JOBS: sets the sweep's seconds, and the runner's own peak memory in kB.
measure() {
  printf 'command = "traffic stream --duration %s"\nsystem = "pair"\nseeds = %s\n' "$2" "$1" >study.toml
  rm -rf study.work
  local start=$EPOCHREALTIME status
  "$nvlsim" sweep study.toml --jobs "$3" --out table.csv 2>log &
  while mapfile status 2>/dev/null </proc/$!/status && [[ ${status[*]} =~ VmHWM:[[:space:]]*([0-9]+) ]]; do
    peak_kb=${BASH_REMATCH[1]}
    sleep 0.1
  done
  wait $! || { cat log >&2; exit 2; }
  seconds=$(awk "BEGIN { printf \"%.2f\", $EPOCHREALTIME - $start }")
}

missed=0
judge() {
  if awk "BEGIN { exit !($2) }"; then echo "$1: met"; else echo "$1: MISSED" && missed=1; fi
}

measure 60 5ms 1
one_job_s=$seconds
measure 60 5ms 2
judge "60 points take $one_job_s s with one job and $seconds s with two; the target is 1.8 times" \
  "$one_job_s / $seconds >= 1.8"

measure 100 1us 2
few_kb=$peak_kb
measure 10000 1us 2
judge "10,000 points take $seconds s and $peak_kb kB, against $few_kb kB for 100; the target is 1 MB more at most" \
  "$peak_kb - $few_kb <= 1000"
exit $missed
