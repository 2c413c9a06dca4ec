#!/usr/bin/env bash
# Measures `run --for` against the targets in docs/long-jobs.md, and exits 1 if one is missed.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/run.sh --version >/dev/null
# shellcheck source=scripts/benchmark-helpers.sh
source scripts/benchmark-helpers.sh

build/bin/nvlsim trace generate training --tp 8 --dp 9 --out "$scratch/step72" >/dev/null 2>&1

# month NAME HOURS KIND: a hundred faults, each on a link of its own and repaired before the next. Every fifth is of
# that kind.
month() {
  local kinds=('kind = "link_down"' 'kind = "ber"\nber = 1e-5' 'kind = "link_down"' 'kind = "ber"\nber = 3e-4'
    "kind = \"$3\"") n lane
  for ((n = 0; n < 100; n++)); do
    [[ ${kinds[n % 5]} == *lane_down* ]] && lane=.lane0 || lane=
    printf '[[fault]]\n%b\ntarget = "gpu%d.link%d.rx%s"\nat = "%ds"\nduration = "%ds"\n' "${kinds[n % 5]}" \
      $((n * 29 % 72)) $((n * 7 % 17)) "$lane" $(($2 * (36 * n + 5))) $(($2 * 25))
  done >"$scratch/faults.toml"
  simulate "$1" run "$scratch/step72" --system gb200-nvl72 --for "$2h" --faults "$scratch/faults.toml"
}

month dead 720 link_down
month narrow 720 lane_down
month short 216 link_down
month long 2160 link_down

report "30 days of a 72-GPU step with 100 faults: CPU seconds" "${cpu_s[dead]}" '< 60'
report "  with 20 lost lanes among them" "${cpu_s[narrow]}" '< 60'
report "  peak memory, MB" "${peak_mb[narrow]}" '< 1000'
report "90 days over 9, with the same faults" "$(relative_time long short)" '< 1.25'
exit $missed
