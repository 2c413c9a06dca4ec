#!/usr/bin/env bash
# Redraws the plot of docs/calibration.md and refreshes the tables that it quotes.
# shellcheck disable=SC2016  # the dollars in single quotes are jq's
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh plot
scripts/run.sh validate --json >build/validation.json
testbenches/docs/check_page.py --update docs/calibration.md

tests=(all_reduce all_gather reduce_scatter alltoall)
# Okabe and Ito's colours, which colour-blind readers can tell apart.
colours=('#0072B2' '#E69F00' '#009E73' '#CC79A7')

# panel SYSTEM GPUS LEAST_BYTES FIGURE: the figure is a jq expression of a reading and its $time in us.
panel() {
  local curves=""
  for n in "${!tests[@]}"; do
    echo "\$data$n << END"
    jq -r "[.readings[] | select(.system == \"$1\" and .gpus == $2 and .test == \"${tests[n]}\"
                                 and .launch == \"per-gpu\" and .size_bytes >= $3)]
           | unique_by(.size_bytes)[] | [.size_bytes, ((.measured_us, .predicted_us) as \$time | $4)] | @tsv" \
      build/validation.json
    echo END
    curves+="\$data$n u 1:3 w l lw 2 lc '${colours[n]}' t '${tests[n]}', "
    curves+="\$data$n u 1:2 w p pt $((2 * n + 4)) ps 0.7 lc '${colours[n]}' not, "
  done
  echo "set title '$1, $2 GPUs'; plot $curves"
}

mkdir -p docs/plots
{
  echo "set terminal pngcairo size 1260,800 font 'sans,10' noenhanced; set output 'docs/plots/calibration.png'"
  echo "set multiplot layout 2,3 title 'Lines: the model. Points: measurements.'; set grid; set key left top Left reverse"
  echo "set logscale x 2; set format x '%.0b %BB'; set xtics 1,32; set xlabel 'size'"
  echo "set ylabel 'bus bandwidth, GB/s'; set yrange [0:*]"
  bus='.size_bytes / $time / 1000 * (.gpus - 1) / .gpus * (if .test == "all_reduce" then 2 else 1 end)'
  for system in hgx-a100 hgx-h100 hgx-b200; do panel $system 8 262144 "$bus"; done
  echo "set ylabel 'time, us'; set yrange [4:*]; set logscale y"
  for system in hgx-a100 hgx-h100 hgx-b200; do panel $system 2 512 '$time'; done
} | gnuplot
