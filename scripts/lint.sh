#!/usr/bin/env bash
# Format check, layer order, shellcheck, ruff, mypy and clang-tidy. Usage: scripts/lint.sh [FILE.cpp...]
# With files, clang-tidy reads only those. It needs a configured build folder and scripts/setup_clients.sh.
set -euo pipefail
cd "$(dirname "$0")/.."

files() { git ls-files --cached --others --exclude-standard -- "$@"; }

# A folder of models/nvlsim may include only the folders that models/CMakeLists.txt lists before it.
check_layers() {
  local allowed=""
  while read -r layer; do
    allowed+="${allowed:+|}$layer"
    if grep -rn '#include "nvlsim/' "models/nvlsim/$layer" | grep -vE "\"nvlsim/($allowed)/"; then
      echo "$layer includes a later layer" >&2
      return 1
    fi
  done < <(sed -n 's|^add_subdirectory(nvlsim/\(.*\))$|\1|p' models/CMakeLists.txt)
}

files '*.h' '*.cpp' '*.cc' | xargs clang-format-16 --dry-run --Werror
files '*.sh' .ci/run | xargs shellcheck
mapfile -t python < <(files '*.py')
clients=${NVLSIM_CLIENTS:-build/clients}
"$clients/bin/ruff" check --quiet --no-cache "${python[@]}"
"$clients/bin/ruff" format --quiet --no-cache --diff "${python[@]}"
"$clients/bin/mypy" --strict --ignore-missing-imports --cache-dir build/mypy --no-error-summary "${python[@]}"
check_layers
scripts/lint-rtl.sh
# The build compiles each folder as one unit, and clang-tidy reads the same units.
units() { sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' build/compile_commands.json | sort -u; }
if (($#)); then printf '%s\n' "$@"; else units; fi | xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy-16 -p build --quiet 2>&1 |
  { grep -v 'warnings\? generated' || true; }
