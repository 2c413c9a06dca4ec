#!/usr/bin/env bash
# A check to run before a job, as a cluster's own would be. It knows nvidia-smi and dcgmi, and nothing of nvlsim.
# Usage: node_health.sh GPUS LINKS_PER_GPU
set -uo pipefail
gpus=$1 links=$2 status=0

fail() {
  echo "FAIL: $*"
  status=1
}

(($(nvidia-smi -L | grep -c '^GPU') == gpus)) || fail "a GPU is missing"

for gpu in $(nvidia-smi --query-gpu=index --format=csv,noheader); do
  up=$(nvidia-smi nvlink --status -i "$gpu" | grep -c 'GB/s')
  ((up == links)) || fail "GPU $gpu has $up links up"
  errors=$(nvidia-smi nvlink -e -i "$gpu" |
    awk '/(Replay|Recovery|CRC|Rx) Errors|recovery events/ { sum += $NF } END { printf "%.0f", sum }')
  ((errors == 0)) || fail "GPU $gpu has counted $errors errors"
done

(($(nvidia-smi topo -m | grep '^GPU' | grep -ow "NV$links" | wc -l) == gpus * (gpus - 1))) ||
  fail "the matrix lacks links"
(($(nvidia-smi -q | grep -A2 '^ *Fabric' | grep -cE 'Completed|Success') == 2 * gpus)) ||
  fail "a GPU has not joined the fabric"

dcgmi nvlink -s | sed '/NvSwitches/,$d' | grep -qE '^ +([U_] )*D( |$)' && fail "DCGM sees a link down"
dcgmi health -g 0 -s a >/dev/null
dcgmi health -g 0 -c | grep -q 'Overall Health.*Healthy' || fail "DCGM's health check"
exit $status
