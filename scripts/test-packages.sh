#!/usr/bin/env bash
# Tries what build/ installs, outside the checkout: `cmake --install`, the .deb, a SystemVerilog bench, and another
# project's build by find_package and by FetchContent. Run it after scripts/test.sh, whose objects the last takes
# from ccache.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD

scripts/setup.sh build package
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT

# quietly COMMAND...: shows the output only if it fails.
quietly() { "$@" >"$scratch/log" 2>&1 || { cat "$scratch/log"; echo "failed: $*"; exit 1; } >&2; }
cached() { sed -n "s/^$1:[A-Z]*=//p" "$root/build/CMakeCache.txt"; }

try_program() (
  local prefix=$1 traces=$1/share/nvlsim/traces
  cd "$(mktemp -d -p "$scratch")"
  quietly "$prefix/bin/nvlsim" run "$traces/chakra-step" --faults "$traces/noisy-link.toml" --fidelity flow --json
  grep -q '"status": "completed"' "$scratch/log"
  quietly "$prefix/bin/nvlsim" traffic idle --duration 1s --out idle.json
  NVLSIM_RESULT=idle.json quietly "$prefix/lib/nvlsim/bin/nvidia-smi" topo -m
  NVLSIM_RESULT=idle.json quietly "$prefix/lib/nvlsim/bin/dcgmi" nvlink -s
  quietly "$prefix/bin/nvlsim" sweep "$traces/studies/switch-load.toml" --out table.csv
  grep -q ',completed,' table.csv
)

# try_project NAME PROGRAMS CMAKE_OPTION...
try_project() {
  local build=$scratch/$1
  local programs
  read -ra programs <<<"$2"
  quietly cmake -S "$scratch/outside" -B "$build" -G Ninja "${@:3}"
  quietly cmake --build "$build" --parallel "$(nproc)" --target fixed_priority "${programs[@]}"
  for program in "${programs[@]}"; do
    quietly env -C "$build" "./$program" "$scratch/prefix/share/nvlsim/traces"
  done
  cat >"$build/arbiters.toml" <<EOT
command = "traffic uniform --system crossbar --duration 5us --plugin libfixed_priority.so"
vary."switch.arbiter" = ["islip", "fixed_priority"]
EOT
  quietly env -C "$build" "$scratch/prefix/bin/nvlsim" sweep arbiters.toml
  grep -q 'fixed_priority,.*completed' "$scratch/log"
}

echo "cmake --install"
quietly cmake --install build --prefix "$scratch/installed"
mv "$scratch/installed" "$scratch/prefix"
try_program "$scratch/prefix"

echo ".deb"
quietly cpack --config build/CPackConfig.cmake -B "$scratch/deb"
dpkg-deb --field "$scratch"/deb/nvlsim_*.deb Depends | grep -q libsystemc
dpkg-deb --extract "$scratch"/deb/nvlsim_*.deb "$scratch/unpacked"
try_program "$scratch/unpacked/usr"
grep -q Verilator "$scratch/unpacked/usr/share/doc/nvlsim/NOTICE"

echo "find_package"
mkdir "$scratch/outside"
cp testbenches/package/CMakeLists.txt testbenches/examples/*.cpp "$scratch/outside"
try_project found "run_jobs remote_memory link_tap fifo_switch" -DCMAKE_PREFIX_PATH="$scratch/unpacked/usr"

echo "DPI"
prefix=$scratch/unpacked/usr
cp testbenches/examples/dpi/*.sv "$scratch/outside"
(
  cd "$scratch/outside"
  OBJCACHE=$(cached CMAKE_CXX_COMPILER_LAUNCHER) quietly verilator --binary -j "$(nproc)" --top-module echo_tb \
    -y "$prefix/share/nvlsim/rtl_stubs" "$prefix"/share/nvlsim/{rtl_stubs/nvl_pkg.sv,dpi/nvlsim_dpi_pkg.sv} \
    echo_link.sv echo_tb.sv -LDFLAGS "-L$prefix/lib -Wl,-rpath,$prefix/lib -lnvlsim_dpi"
  quietly obj_dir/Vecho_tb
  [[ $(<"$scratch/log") == *'no rule broken'* && $(<"$scratch/log") != *MISSED* ]]
  [[ $(obj_dir/Vecho_tb +bug 2>&1 || true) == *credit_invented* ]]
)

echo "FetchContent"
mkdir "$scratch/origin"
git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C "$scratch/origin"
git -C "$scratch/origin" init -q -b main
git -C "$scratch/origin" add -A
git -C "$scratch/origin" -c user.name=test -c user.email= commit -q -m "The working tree"
# ccache goes by paths as seen from where the compiler runs. So the fetched copy is built in its own build/,
# as the checkout is, and this launcher runs the compiler from there.
fetched=$scratch/fetched/nvlsim
cat >"$scratch/launcher" <<EOT
#!/usr/bin/env bash
[[ \$* == *" -o nvlsim/build/"* ]] || exec "\$@"
cd "$fetched/build" && CCACHE_BASEDIR="$fetched" exec $(cached CMAKE_CXX_COMPILER_LAUNCHER) "\${@/#nvlsim\/build\//}"
EOT
chmod +x "$scratch/launcher"
try_project fetched "run_jobs link_tap" -DNVLSIM_GIT_URL="file://$scratch/origin" \
  -DNVLSIM_FETCH_OPTIONS="SOURCE_DIR;$fetched;BINARY_DIR;$fetched/build;PATCH_COMMAND;mkdir;-p;build" \
  -DCMAKE_CXX_COMPILER_LAUNCHER="$scratch/launcher" -DCMAKE_BUILD_TYPE=Release \
  -DCMAKE_CXX_FLAGS_RELEASE="$(cached CMAKE_CXX_FLAGS_RELEASE)" \
  -DNVLSIM_WARNINGS_AS_ERRORS="$(cached NVLSIM_WARNINGS_AS_ERRORS)"
echo "All five work"
