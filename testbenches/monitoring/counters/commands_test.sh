#!/usr/bin/env bash
# `smi` and `counters` as a script sees them. Usage: commands_test.sh NVLSIM
set -euo pipefail
program=$1
project=$(realpath "$(dirname "$0")/../../..")
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cd "$folder"

# expect STATUS TEXT ARGUMENT...
expect() {
  local wanted=$1 text=$2 status=0
  shift 2
  "$program" "$@" >output 2>&1 || status=$?
  ((status == wanted)) && grep -qF -- "$text" output && return
  echo "nvlsim $*: expected status $wanted and '$text'; found status $status and:"
  cat output
  exit 1
}

idle=(traffic idle --system v100-quad --duration 60s --fault 'kind=ber target=gpu2.link0.rx ber=1e-8')
expect 0 'crc_flit_errors 65535' "${idle[@]}" --sample-every 10s --out sick.json
expect 0 'counters_reset' "${idle[@]}" --reset-counters 60s:gpu2 --out cleared.json
expect 0 'no errors' traffic idle --duration 1s --out well.json

expect 0 'CRC Errors: 65535' smi sick.json nvlink -e -i 2 -l 0
expect 0 'CRC Errors: 0' smi sick.json --at 5s nvlink -e -i 2 -l 0
expect 0 'CRC Errors: 0' smi cleared.json nvlink --errorcounters --id=2 --link=0
expect 0 'layout is assumed' smi sick.json nvlink -ec
expect 0 'Raw Rx: 0 KiB' smi well.json nvlink -gt r --node 0
expect 2 'with --sample-every' smi well.json --at 1ms nvlink -s
expect 2 '-gt needs a value' smi well.json nvlink -gt

expect 0 'crc_flit' counters explain dcgm:409
expect 0 'is no error' counters explain FEC Errors - 0
expect 0 'a link of the GPU dies' counters explain Xid 74
expect 0 'SXid 20034 is' counters explain sxid:20034
expect 2 'Xid 74, Xid 79' counters explain Xid 13
expect 2 "did you mean 'replay'" counters explain repaly
expect 0 '"name": "effective_ber"' counters list --json
expect 0 '40000000,gpu2.link0,gpu0.link2,1,25781,0,0,0,0,0,0,65535,65535,' counters export sick.json --format csv

expect 0 '"verdict": "healthy"' counters check well.json --json
expect 1 '"outcome": "caught"' counters check sick.json --json
expect 2 'expected a result of nvlsim' counters check "$project/LICENSE"
"$program" smi sick.json --at 10s nvlink -R -e >before.txt
"$program" smi sick.json --at 20s nvlink -e >after.txt
expect 1 'Verdict: suspect' counters check - <after.txt
expect 1 'Verdict: faulty' counters check before.txt after.txt --elapsed 10s
expect 1 'gpu2.link0.rx: noisy, from gpu0.link2' counters diagnose before.txt after.txt --elapsed 10s --out twin.toml
expect 0 'crc_flit_errors 65535' traffic idle --system v100-quad --duration 60s --faults twin.toml
expect 0 'No link is suspect' counters diagnose well.json
expect 2 'after.txt' counters diagnose before.txt after.txt --out after.txt
grep -q 'CRC Errors' after.txt

cases=$project/testbenches/monitoring/counters/cases
expect 0 'NLREP; older NRELT' counters explain DCGM_FI_DEV_NVLINK_REPLAY_TOTAL
expect 0 'a link failed to train' counters explain Xid 136
expect 0 '"line": 29' counters check "$cases/status-cut-short.txt" --json
{ sed 's/^/node1: /' before.txt && sed 's/^/node2: /' "$cases/xid155.txt"; } >hosts.txt
expect 1 '"host": "node2"' counters check hosts.txt --json
expect 1 '"host": "node1"' counters diagnose hosts.txt --json
expect 2 'differ in their hosts' counters check hosts.txt after.txt
# Four links of 14.062 GB/s carry 56.25 at most.
expect 0 '14.062 GB/s' bench all_reduce -b 1G --system "$cases/rtx3090-rate.txt"
awk '/Avg bus bandwidth/ { found = $NF > 28 && $NF <= 56.25 } END { exit !found }' output
