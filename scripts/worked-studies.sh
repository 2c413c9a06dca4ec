#!/usr/bin/env bash
# Runs the worked studies and makes their plots in docs/plots again. It needs a built nvlsim.
# Usage: scripts/worked-studies.sh [NAME...]
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh browser

# The plots of each study's report that its page shows.
declare -A plots=(
  [replay-depth]=accepted_load
  [fec-choice]=busbw_GBps
  [arbiters]=latency_mean_ns
  [ring-or-nvls]=busbw_GBps
  [generations]=sim_time_us
  [lane-ber]=sim_time_us
  [protocols-latency]=latency_mean_ns
  [protocols-writes]=payload_GBps
  [protocols-step]=sim_time_us
  [reach]='payload_GBps gpu_sram_bytes'
)
(($#)) || set -- "${!plots[@]}"

out=$PWD/build/worked-studies
mkdir -p "$out" docs/plots
browser=(chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
  --disable-component-update --disable-sync --hide-scrollbars --user-data-dir="$out/browser")
((EUID != 0)) || browser+=(--no-sandbox)

for study in "$@"; do
  read -ra shown <<<"${plots[$study]:?unknown study}"
  build/bin/nvlsim sweep "traces/studies/worked/$study.toml" --work-dir "$out/$study.work" --out "$out/$study.csv"
  build/bin/nvlsim report "$out/$study.csv" --html "$out/$study.html"
  for plot in "${shown[@]}"; do
    [[ $plot == "${shown[0]}" ]] && image=$study || image=$study-$plot
    "${browser[@]}" --window-size=800,440 --screenshot="docs/plots/$image.png" "file://$out/$study.html#$plot" 2>"$out/browser.log"
  done
done
