#!/usr/bin/env bash
# Verilator's lint on every module of rtl_stubs/ as its own top, on the other widths of a port, and on the
# benches that are written in SystemVerilog.
set -euo pipefail
cd "$(dirname "$0")/../rtl_stubs"

lint() { verilator --lint-only -Wall --assert -y . ./*_pkg.sv "$@"; }

for file in *.sv; do
  [[ $file == *_pkg.sv ]] || lint "$file" --top-module "${file%.sv}"
done
for lanes in 1 2 8; do lint nvl_port.sv --top-module nvl_port -GLanes=$lanes; done
lint nvl_islip_arbiter.sv --top-module nvl_islip_arbiter -GPorts=8 -GIterations=3 "-GSlip=1'b0"

lint --timing ../models/nvlsim/hardware/dpi/*.sv ../testbenches/examples/dpi/*.sv --top-module echo_tb
# A harness looks at few of the pins, and the solver reads its wires.
proofs=../testbenches/hardware/proofs
for harness in "$proofs"/*_proof.sv; do
  lint -Wno-PINMISSING -Wno-UNUSEDSIGNAL "+incdir+$proofs" "$proofs"/ideal/*.sv "$harness" \
    --top-module "$(basename "$harness" .sv)"
done
