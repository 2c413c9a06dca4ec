#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests. Arguments go to ctest, such as -R Replay.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh build test
cmake --preset release -DNVLSIM_BUILD_TESTS=ON --log-level=WARNING
cmake --build --preset release --parallel "$(nproc)"
ctest --preset release --parallel "$(nproc)" "$@"
