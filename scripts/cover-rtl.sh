#!/usr/bin/env bash
# Line coverage of rtl_stubs/ under the benches; fails below 95%. It needs a build folder with the tests.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cmake --build build --target covered_rtl_tests >&2
env -C "$scratch" "$PWD/build/testbenches/hardware/rtl/covered_rtl_tests" --gtest_brief=1 \
  --gtest_filter='RtlLockstep.*:RtlWholePort.*' >&2

# Verilator counts each branch of each instance. A point is covered if any instance has taken it.
tr '\001\002' '\t=' < <(cat "$scratch"/*.dat) | awk -F '\t' '
  /^C/ {
    for (n = 2; n <= NF; n++) { split($n, pair, "="); key[pair[1]] = pair[2] }
    sub(/.*\//, "", key["f"])
    hits[key["f"] ":" key["l"] ":" key["n"] " " key["o"]] += substr($0, match($0, /[0-9]+$/))
  }
  END {
    for (point in hits) { all++; if (hits[point] > 0) covered++; else print "never reached: " point | "sort -V" }
    close("sort -V")
    printf "%d of %d points covered, %.1f%%\n", covered, all, 100 * covered / all
    exit covered < 0.95 * all
  }'
