#!/usr/bin/env bash
# Fits each family of GPUs to models/measurements and rewrites models/presets/calibration.
# Usage: scripts/calibrate.sh [nvlink1..nvlink5|pcie4|pcie5]...
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh build test
cmake --preset release -DNVLSIM_BUILD_TESTS=ON --log-level=WARNING >/dev/null
cmake --build --preset release --target calibrate
(($#)) || set -- nvlink{1..5} pcie{4,5}
for family; do
  build/bin/calibrate "$family" "models/presets/calibration/$family.toml"
done
