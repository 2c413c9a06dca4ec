#!/usr/bin/env bash
# Synthesizes modules of rtl_stubs/ to generic gates with Yosys, and fails on a latch, a loop or a warning.
# Memories stay whole, as they would become RAMs. Usage: scripts/synthesize-rtl.sh [--coarse] [TOP...]
# --coarse stops at word-level cells, in a third of the time. The default tops hold every module between them.
set -euo pipefail
cd "$(dirname "$0")/../rtl_stubs"

to_gates="techmap; opt_expr; opt_clean;"
if [[ ${1:-} == --coarse ]]; then to_gates="" && shift; fi
(($#)) || set -- nvl_port nvl_islip_arbiter nvl_rs_encoder nvl_rs_syndrome nvl_ecc_encoder nvl_ecc_decoder
modules=$(find . -name '*.sv' ! -name '*_pkg.sv' -printf '%f ')
# Without -nordff, Yosys 0.23 merges a flip-flop into the table of messages and leaves part of it undriven.
for top; do
  yosys -q -w 'Replacing memory .values' -e . -p "
    read_verilog -sv $(echo ./*_pkg.sv); read_verilog -sv -defer $modules
    synth -top $top -nordff -run :fine; $to_gates check -assert
    select -assert-none t:*dlatch* t:*DLATCH* t:\$_SR_*
    tee -o /dev/stdout stat" |
    sed -nE 's/^=== (.*\\)?(nvl_[a-z_]*).* ===$/\2/p; s/^=== design hierarchy ===$/all of '"$top"'/p; s/^ *Number of cells: *//p' |
    paste - - | awk -F '\t' '{ printf "%-26s %7d cells\n", $1, $2 }' | uniq
done
