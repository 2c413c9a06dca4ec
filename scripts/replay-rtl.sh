#!/usr/bin/env bash
# Exports the benches' vectors into FOLDER, and replays them twice: under Verilator, and under Icarus Verilog, which
# has four states, on the netlist that Yosys elaborates. It needs a build folder with the tests.
# Usage: scripts/replay-rtl.sh FOLDER [BLOCK]
set -euo pipefail
folder=$(realpath -m "${1:?usage: scripts/replay-rtl.sh FOLDER [BLOCK]}")
cd "$(dirname "$0")/.."
stubs=$PWD/rtl_stubs
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

NVLSIM_RTL_EXPORT=$folder build/bin/rtl_tests --gtest_brief=1 --gtest_filter="RtlLockstep.${2:-*}" >&2
modules=$(find "$stubs" -name '*.sv' ! -name '*_pkg.sv' -printf '%f ')
packages=$(find "$stubs" -name '*_pkg.sv' -printf '%f ')
for bench in "$folder"/${2:-*}_tb.sv; do
  # Its runtime is compiled once, and kept in this folder for the next bench.
  OBJCACHE=ccache verilator --binary -j "$(nproc)" --Mdir "$scratch/verilated" --prefix Vbench -MAKEFLAGS '-s OPT_FAST=-O0' \
    --top-module "$(basename "$bench" .sv)" -y "$stubs" "$stubs"/*_pkg.sv "$bench" >"$scratch/log"
  env -C "$folder" "$scratch/verilated/Vbench" | grep agree
  # The instance reads: nvl_striper #(.Lanes(8)) u_block (.*);
  read -r top parameters < <(sed -nE 's/ u_block .*//; T; s/#\(//; s/\.(\w+)\(([^)]*)\)[,)]/-chparam \1 \2/g; p' "$bench")
  env -C "$stubs" yosys -q -p "read_verilog -sv $packages; read_verilog -sv -defer $modules
    hierarchy -top $top $parameters; proc; opt_clean; rename -top $top; write_verilog $scratch/netlist.v"
  sed -E 's/ #\(.*\) u_block/ u_block/' "$bench" >"$scratch/bench.sv"
  iverilog -g2012 -o "$scratch/bench" "$scratch/netlist.v" "$scratch/bench.sv"
  env -C "$folder" vvp -n "$scratch/bench"
done
