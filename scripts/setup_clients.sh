#!/usr/bin/env bash
# Fetches into build/clients the real monitoring clients that the tests run, and the linters of those tests:
# nvidia-ml-py, ruff and mypy from conda-forge, which takes micromamba, and promtool from Debian.
set -euo pipefail
cd "$(dirname "$0")/.."

clients=${NVLSIM_CLIENTS:-$PWD/build/clients}
[[ -x $clients/bin/promtool ]] && exit 0

[[ -x $clients/bin/mypy ]] ||
  micromamba create --yes --quiet --prefix "$clients" --override-channels --channel conda-forge \
    python=3.11 'nvidia-ml-py>=13' ruff mypy

# Installing Debian's package would start a Prometheus server, so only its tool is unpacked.
as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
cd "$clients"
apt-get download -qq -o APT::Sandbox::User="$(id -un)" prometheus
dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x --strip-components=2 ./usr/bin/promtool
rm prometheus_*.deb
