#!/usr/bin/env bash
# Installs the Debian packages that are missing. Usage: scripts/setup.sh [build|test|rtl|package|slurm|fuzz|lint|plot|browser|benchmark]...
set -euo pipefail

declare -A packages=(
  [build]="g++ cmake ninja-build ccache pkg-config libsystemc-dev libboost-dev libcli11-dev libfec-dev
           libfmt-dev libprotozero-dev libtomlplusplus-dev nlohmann-json3-dev zlib1g-dev
           libarchive-dev libcminpack-dev libjs-chart.js libpugixml-dev rapidjson-dev verilator"
  [test]="libgtest-dev libgmock-dev python3"
  [package]="git dpkg-dev file"
  [slurm]="slurmctld slurmd slurm-client munge"
  [browser]="chromium"
  [rtl]="yosys iverilog"
  [fuzz]="clang-16 libclang-rt-16-dev"
  [lint]="git clang-format-16 clang-tidy-16 shellcheck"
  [plot]="gnuplot-nox jq"
  [benchmark]="time libns3-dev libgsl-dev libsqlite3-dev"
)

missing=()
for group in "${@:-build}"; do
  for package in ${packages[$group]:?unknown group}; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
done
((${#missing[@]})) || exit 0

as_root=()
((EUID == 0)) || as_root=(sudo)
echo "Installing ${missing[*]}" >&2
"${as_root[@]}" apt-get update -qq >&2
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
