#!/usr/bin/env bash
# Puts the bugs of testbenches/hardware/rtl/mutations.txt into a copy of the RTL, one at a time, and fails unless the
# benches catch each. Only the mutated block is built again. Usage: scripts/mutate-rtl.sh [PATTERN]
# It needs a build folder with the tests.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/plant-bug.sh
source scripts/plant-bug.sh

stubs=build/mutated_stubs
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
caught=0 missed=0

while IFS=$'\t' read -r block file right wrong; do
  plant_bug $stubs "$file" "$right" "$wrong"
  cmake --build build --target "mutant_$block" >"$scratch/log" || { cat "$scratch/log" >&2 && exit 2; }

  case $block in
    link_layer) tests='RtlInFabric.*' ;;
    port) tests='RtlWholePort.*' ;;
    *) tests=RtlLockstep.$block ;;
  esac
  if env -C "$scratch" "$PWD/build/testbenches/hardware/rtl/mutant_$block" --gtest_filter="$tests" --gtest_fail_fast \
    >"$scratch/log" 2>&1; then
    verdict=MISSED evidence="" missed=$((missed + 1))
  else
    evidence=$(grep -m1 -oE '^seed .*|FAILED  \] \S+' "$scratch/log" || echo "a crash")
    verdict=caught caught=$((caught + 1))
  fi
  printf '%s  %s: %s\n        %.110s\n' $verdict "$file" "$wrong" "${evidence#FAILED  ] }"
done < <(grep -v '^#' testbenches/hardware/rtl/mutations.txt | grep -e "${1:-.}")

echo "$caught caught, $missed missed"
((missed == 0 && caught > 0))
