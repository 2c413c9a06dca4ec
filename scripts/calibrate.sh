#!/usr/bin/env bash
# Fits each family of GPUs to models/measurements and rewrites models/presets/calibration.
# Usage: scripts/calibrate.sh
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh build test
cmake --preset release -DNVLSIM_BUILD_TESTS=ON --log-level=WARNING >/dev/null
cmake --build --preset release --target calibrate
folder=models/presets/calibration
printf '%s\n' nvlink{5..1} pcie{4,5} | xargs -P "$(nproc)" -I {} build/bin/calibrate fit {} "$folder"

# A fold takes the stages that it leaves whole from the new values.
cmake --build --preset release --target calibrate
# shellcheck disable=SC2016  # the inner shell expands it
printf '%s\n' nvlink{5..3} | xargs -P "$(nproc)" -n 1 sh -c 'build/bin/calibrate folds "$0" >"build/$0.folds"'
{
  echo family,stage,left_out,values
  cat build/nvlink{3..5}.folds
} >"$folder/folds.csv"
