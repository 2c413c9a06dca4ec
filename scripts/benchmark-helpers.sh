# shellcheck shell=bash disable=SC2034
# What the benchmark scripts share. Times are CPU seconds of a process and its children, user and system.
export LC_ALL=C
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

calculate() { awk "BEGIN { printf \"%.${2:-6}f\", $1 }"; }

# measure NAME COMMAND...: one run. It keeps NAME's least CPU and wall times, and its peak memory and packets delivered.
declare -A cpu_s wall_s peak_mb packets
measure() {
  local name=$1 TIMEFORMAT='%3R %3U + %3S' seconds wall
  # The shell's clock is ten times finer than that of GNU time.
  if ! { time /usr/bin/time -f %M -o "$scratch/kb" "${@:2}" >"$scratch/out" 2>"$scratch/errors"; } 2>"$scratch/cpu"; then
    echo "${*:2} failed:" | cat - "$scratch/errors" >&2
    exit 2
  fi
  read -r wall seconds <"$scratch/cpu"
  seconds=$(calculate "$seconds")
  wall_s[$name]=$(calculate "($wall < ${wall_s[$name]:-1e9} ? $wall : ${wall_s[$name]:-1e9})" 3)
  cpu_s[$name]=$(calculate "($seconds < ${cpu_s[$name]:-1e9} ? $seconds : ${cpu_s[$name]:-1e9})" 3)
  peak_mb[$name]=$(calculate "$(<"$scratch/kb") * 1024 / 1e6" 0)
  packets[$name]=$(sed -nE 's/^([0-9]+)$/\1/p; s/.*"packets_delivered": ?([0-9]+).*/\1/p' "$scratch/out")
}
# A waiting thread spins, which would count as CPU time.
simulate() { measure "$1" build/bin/nvlsim "${@:2}" --json --threads "${threads:-1}"; }

# relative_speed NAME OTHER: in packets for each CPU second.
relative_speed() { calculate "(${packets[$1]} / ${cpu_s[$1]}) / (${packets[$2]} / ${cpu_s[$2]})" 3; }
relative_time() { calculate "${cpu_s[$1]} / ${cpu_s[$2]}" 2; }
rate() { calculate "${packets[$1]} / ${cpu_s[$1]} / 1e6" 3; }

# report LABEL VALUE [TARGET], where a target is such as '>= 15'.
missed=0
report() {
  local verdict=""
  if (($# == 3)); then
    verdict=met
    [[ $(calculate "($2 $3)" 0) == 1 ]] || verdict=MISSED missed=1
  fi
  printf '%-68s %8s  %-8s %s\n' "$1" "$2" "${3:-}" "$verdict"
}
