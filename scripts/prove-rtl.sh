#!/usr/bin/env bash
# Proves the properties of testbenches/hardware/proofs with Yosys and its ABC, reaches each cover, and sees each
# property fail on a planted bug. The traces go to build/proofs. Usage: scripts/prove-rtl.sh [PATTERN]
# The pattern picks lines of proofs.txt, such as `quick`.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/plant-bug.sh
source scripts/plant-bug.sh

proofs=$PWD/testbenches/hardware/proofs
traces=$PWD/build/proofs
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$traces"
failures=0

# elaborate STUBS: the harness, as gates, to design.il. What is undefined or undriven becomes a free input.
elaborate() {
  rm -rf "$scratch/rtl"
  cp -r "$1" "$scratch/rtl"
  cp "$proofs"/ideal/*.sv "$proofs/proof.svh" "$proofs/$harness.sv" "$scratch/rtl"
  local read="read_verilog -sv -DNVL_SEQUENCE_BITS=2 -DNVL_CREDIT_BITS=2"
  (cd "$scratch/rtl" && yosys -q -l ../yosys.log -w . -p "$read $(echo ./*_pkg.sv)
    $read -defer $(find . -name '*.sv' ! -name '*_pkg.sv' -printf '%f ')
    hierarchy -top $harness $parameters; proc; flatten; memory_collect; memory_map; setundef -undriven -anyseq
    setundef -zero -init; opt -keepdc -fast; techmap; opt -keepdc -fast; dffunmap; aigmap; opt_clean
    setundef -anyseq
    write_rtlil ../design.il")
}

# solve 'WIRE...' COMMANDS: runs ABC with those wires as the outputs.
solve() {
  # shellcheck disable=SC2086  # a list
  yosys -q -p "read_rtlil $scratch/design.il; expose $(printf 'w:%s ' $1)
    write_aiger -zinit -map $scratch/design.aim $scratch/design.aig"
  yosys-abc -c "read $scratch/design.aig; strash; $2" >"$scratch/abc.log"
}

# find_trace WIRE FILE: prints the first cycle in which the wire can be high.
find_trace() {
  solve "$1" "bmc3 -F 40; write_cex -a $scratch/trace.aiw"
  grep -oP 'asserted in frame \K\d+' "$scratch/abc.log" || return
  yosys -q -p "read_rtlil $scratch/design.il
    sim -clock clk_i -r $scratch/trace.aiw -map $scratch/design.aim -vcd $traces/$2.vcd -hdlname" >/dev/null
}

names_of() { grep -oP "^ *\`$1\(\K\w+" "$proofs/$harness.sv"; }
tell() { printf '%-13s %-24s %s\n' "$name" "$1" "$2"; }
fail() { tell "$1" "FAILED: $2" && failures=$((failures + 1)); }

prove() {
  local method=pdr success='Property proved' verdict="holds for all time" start=$SECONDS
  [[ $depth == all ]] || method="bmc3 -F $depth" success="No output asserted in $depth frames" verdict="holds for $depth cycles"
  solve "$(names_of PROVE)" "scorr; dc2; $method"
  for property in $(names_of PROVE); do
    if grep -q "$success" "$scratch/abc.log"; then
      tell "$property" "$verdict; all together took $((SECONDS - start)) s"
    elif cycle=$(find_trace "$property" "$name-$property"); then
      fail "$property" "in cycle $cycle; see build/proofs/$name-$property.vcd"
    else
      fail "$property" "not proved"
    fi
  done
}

while IFS=$'\t' read -r name harness depth _ parameters; do
  elaborate rtl_stubs
  prove
  for cover in $(names_of COVER); do
    if cycle=$(find_trace "$cover" "$name-$cover") && [[ $depth == all || $cycle -lt $depth ]]; then
      tell "$cover" "is reached in cycle $cycle"
    else
      fail "$cover" "not reached"
    fi
  done
  while IFS=$'\t' read -r _ property file right wrong; do
    plant_bug "$scratch/mutated" "$file" "$right" "$wrong"
    elaborate "$scratch/mutated"
    if cycle=$(find_trace "$property" "$name-$property-bug"); then
      tell "$property" "fails in cycle $cycle on a bug in $file"
    else
      fail "$property" "it holds with a bug in $file"
    fi
  done < <(grep -P "^$name\t" "$proofs/bugs.txt")
done < <(grep -v '^#' "$proofs/proofs.txt" | grep -e "${1:-.}")

[[ -f $scratch/design.il ]] || { echo "no proof matches '$1'" >&2 && exit 2; }
((failures == 0))
