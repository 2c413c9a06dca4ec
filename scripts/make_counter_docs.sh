#!/usr/bin/env bash
# Writes the tables of docs/counters.md again. Usage: scripts/make_counter_docs.sh [NVLSIM [OUTPUT]]
set -euo pipefail
project=$(dirname "$0")/..
nvlsim=${1:-$project/build/bin/nvlsim}
page=$project/docs/counters.md

# What lies between "<!-- nvlsim ARGUMENTS -->" and "<!-- end -->" is that command's output.
text=$(
  generated=false
  while IFS= read -r line; do
    [[ $line == '<!-- end -->' ]] && generated=false
    $generated || printf '%s\n' "$line"
    if [[ $line =~ ^'<!-- nvlsim '(.*)' -->'$ ]]; then
      generated=true
      read -ra arguments <<<"${BASH_REMATCH[1]}"
      printf '\n%s\n\n' "$("$nvlsim" "${arguments[@]}")"
    fi
  done <"$page"
)
printf '%s\n' "$text" >"${2:-$page}"
