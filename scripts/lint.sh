#!/usr/bin/env bash
# Format check, shellcheck, ruff, mypy and clang-tidy. Usage: scripts/lint.sh [FILE.cpp...]
# With files, clang-tidy reads only those. It needs a configured build folder and scripts/setup_clients.sh.
set -euo pipefail
cd "$(dirname "$0")/.."

files() { git ls-files --cached --others --exclude-standard -- "$@"; }

files '*.h' '*.cpp' '*.cc' | xargs clang-format-16 --dry-run --Werror
files '*.sh' .ci/run | xargs shellcheck
# The linker merges two types of one name in silence.
twice=$(grep -rhoP '^(struct|class|enum class) (alignas\(\w+\) )?\K\w+(?=( final)? [:{])' models/nvlsim --include='*.h' | sort | uniq -d)
[[ -z $twice ]] || { echo "two types have the name $twice" >&2 && exit 1; }
mapfile -t python < <(files '*.py')
clients=${NVLSIM_CLIENTS:-build/clients}
"$clients/bin/ruff" check --quiet --no-cache "${python[@]}"
"$clients/bin/ruff" format --quiet --no-cache --diff "${python[@]}"
"$clients/bin/mypy" --strict --ignore-missing-imports --cache-dir build/mypy --no-error-summary "${python[@]}"
scripts/lint-rtl.sh
# The build compiles each folder as one unit, and clang-tidy reads the same units.
units() { sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' build/compile_commands.json | sort -u; }
if (($#)); then printf '%s\n' "$@"; else units; fi | xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy-16 -p build --quiet 2>&1 |
  { grep -v 'warnings\? generated' || true; }
