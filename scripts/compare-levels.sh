#!/usr/bin/env bash
# Runs the flow level against the packet level, and prints the tables that docs/flow.md sums up. It takes some minutes.
# Usage: scripts/compare-levels.sh [cost|healthy|noisy]
set -euo pipefail
cd "$(dirname "$0")/.."

{
  scripts/setup.sh build test
  cmake --preset release -DNVLSIM_BUILD_TESTS=ON --log-level=WARNING
  cmake --build --preset release --parallel "$(nproc)" --target compare_levels
} >&2
exec build/bin/compare_levels "$@"
