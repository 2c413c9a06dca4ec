#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests.
# Usage: scripts/test.sh [--long | ARGUMENTS OF CTEST]
# Alone, it leaves out the few long ones, which --long runs. Other arguments, such as -R Replay, choose among all.
set -euo pipefail
cd "$(dirname "$0")/.."

long='^(Settings\.|Differential\.Each|Fleet\.AResultAndItsOwnText|LongJobs\.(ADgx1|GoodputAgrees)|Bandwidth\.OneStream'
long+='|Docs\.(guide-architects|guide-reliability|studies|traces))'
case ${1:-} in
  "") set -- --exclude-regex "$long" ;;
  --long) set -- --tests-regex "$long" "${@:2}" ;;
esac

scripts/setup.sh build test
cmake --preset release -DNVLSIM_BUILD_TESTS=ON --log-level=WARNING
cmake --build --preset release --parallel "$(nproc)"
ctest --preset release --parallel "$(nproc)" "$@"
