#!/usr/bin/env bash
# Runs the parsers' libFuzzer targets, one after another, under AddressSanitizer and UBSan.
# Usage: scripts/fuzz.sh [SECONDS [PARSER...]]     Corpora and findings stay in build-fuzz/.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:-120}
parsers=("${@:2}")
((${#parsers[@]})) ||
  parsers=(archive chakra csv flight-recorder kineto msccl nccl-inspector nccl-log pytorch-et simai
    counters faults nccl-tests result study sweep-csv system)

scripts/setup.sh build test fuzz
cmake -S . -B build-fuzz -G Ninja -DCMAKE_CXX_COMPILER=clang++-16 -DCMAKE_BUILD_TYPE=None \
  -DNVLSIM_BUILD_FUZZERS=ON -DCMAKE_CXX_FLAGS="-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS \
  -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all" >/dev/null
cmake --build build-fuzz --target "${parsers[@]/#/fuzz-}"

seeds=build-fuzz/seeds
mkdir -p $seeds
cp testbenches/data/trace/data/* traces/training-step.csv traces/chakra-step/trace.0.et $seeds
tar -cf $seeds/chakra.tar -C traces chakra-step
tar -cf $seeds/flight-recorder.tar -C testbenches/data/trace/data flight-recorder_0 flight-recorder_1
gzip -c traces/training-step.csv >$seeds/csv.gz
# Alone, a file must name no group to get past the reader.
sed -i 's/pg_name/pg_none/g' $seeds/trace.0.et

cp traces/studies/*.toml $seeds
cp traces/*.toml traces/field-reports/*.toml testbenches/tools/cli/released/{system.toml,result.json} $seeds
cp testbenches/fuzz/seeds/* testbenches/monitoring/counters/cases/* $seeds

for parser in "${parsers[@]}"; do
  mkdir -p "build-fuzz/corpus/$parser"
  "build-fuzz/bin/fuzz-$parser" -max_total_time="$seconds" -timeout=10 -max_len=32768 \
    -artifact_prefix="build-fuzz/$parser-" "build-fuzz/corpus/$parser" $seeds 2>"build-fuzz/$parser.log" ||
    { echo "$parser: found a fault; see build-fuzz/$parser.log" >&2 && failed=1 && continue; }
  echo "$parser: $(tail -n 1 "build-fuzz/$parser.log")"
done
exit "${failed:-0}"
