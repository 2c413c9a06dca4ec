#!/usr/bin/env bash
# Installs what is missing, builds build/bin/nvlsim and runs it with the arguments. With none, it replays a
# whole training step on hgx-h100, healthy and with one noisy link.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")

# Standard output is kept for nvlsim's own.
{
  "$root/scripts/setup.sh" build
  if [[ ! -f $root/build/build.ninja ]]; then
    cmake -S "$root" --preset release -DNVLSIM_BUILD_TESTS=OFF --log-level=WARNING
  fi
  cmake --build "$root/build" --target nvlsim --parallel "$(nproc)" | sed -u '/^ninja: no work/d'
} >&2

if (($# == 0)); then
  set -- run "$root/traces/dense-70b-step.tar.gz" --system hgx-h100 --faults "$root/traces/noisy-link.toml" --baseline
fi
exec "$root/build/bin/nvlsim" "$@"
