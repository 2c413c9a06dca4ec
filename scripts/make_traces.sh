#!/usr/bin/env bash
# Makes the Chakra traces in traces/ again. It needs a built nvlsim.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

generate() {
  build/bin/nvlsim trace generate "${@:2}" --out "$scratch/$1"
  tar -c -C "$scratch" --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner "$1" |
    gzip -9n >"traces/$1.tar.gz"
}

build/bin/nvlsim trace convert traces/training-step.csv --out traces/chakra-step
generate dense-70b-step training --tp 4 --pp 2 --tokens 4096 --microbatches 4
generate moe-step training --layers 32 --hidden 4096 --ffn-hidden 14336 --experts 8 --top-k 2 \
  --expert-skew 0.5 --tp 1 --dp 8 --ep 8 --tokens 4096
generate decode-70b-step inference --tp 8 --tokens 32
