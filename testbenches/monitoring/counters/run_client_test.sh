#!/usr/bin/env bash
# Runs one of the Python tests beside it with the clients of scripts/setup_clients.sh, or exits with 77 to skip.
set -euo pipefail
cd "$(dirname "$0")"

clients=${NVLSIM_CLIENTS:-$PWD/../../../build/clients}
if [[ ! -x $clients/bin/promtool ]]; then
  echo "skipped: run scripts/setup_clients.sh first"
  exit 77
fi
PATH=$clients/bin:$PATH exec python -B "$@"
