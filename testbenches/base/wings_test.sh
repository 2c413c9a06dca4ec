#!/usr/bin/env bash
# Builds a small project with the real cmake/layers.cmake. Usage: wings_test.sh CMAKE
set -euo pipefail
cmake=$1
project=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

cat >CMakeLists.txt <<EOT
cmake_minimum_required(VERSION 3.25)
project(wings LANGUAGES CXX)
set(NVLSIM_WARNINGS_AS_ERRORS OFF)
find_package(fmt REQUIRED)
include($project/cmake/layers.cmake)
add_subdirectory(models)
EOT
for folder in base/core data/trace; do
  mkdir -p models/nvlsim/$folder
  echo "nvlsim_layer(${folder#*/} SOURCES code.cpp)" >models/nvlsim/$folder/CMakeLists.txt
  touch models/nvlsim/$folder/code.{h,cpp}
done
printf 'nvlsim_wing(base core)\nnvlsim_wing(data trace)\n' >models/CMakeLists.txt
echo '#include "nvlsim/base/core/code.h"' >models/nvlsim/data/trace/code.cpp
"$cmake" -S . -B build -G Ninja
"$cmake" --build build

for include in '"nvlsim/data/trace/code.h"' '<nvlsim/data/trace/code.h>' '"../../data/trace/code.h"'; do
  echo "#include $include" >models/nvlsim/base/core/code.h
  if "$cmake" --build build >log 2>&1; then
    echo "the build took $include"
    exit 1
  fi
  grep -q 'core/code.h' log
done
