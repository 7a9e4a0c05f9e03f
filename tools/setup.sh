#!/usr/bin/env bash
# Installs the Debian packages that are missing.
#   tools/setup.sh [--list] [build] [test] [wheel] [package] [lint]    (default: build)
# With --list, it only prints their names.
set -euo pipefail

only_lists=false
if [[ ${1:-} == --list ]]; then
  only_lists=true
  shift
fi

declare -A groups=(
  [build]="g++ clang-22 lld-22 cmake ninja-build ccache libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools
           libomp-22-dev libhwy-dev libspdlog-dev nlohmann-json3-dev libdnnl-dev libonnx-dev libprotobuf-dev
           libboost-dev libgtest-dev libgmock-dev libbenchmark-dev libclang-rt-22-dev python3 python3-dev"
  [test]="python3-numpy python3-onnx python3-psutil python3-venv ca-certificates chromium dpkg-dev file git"
  [wheel]="python3-venv ca-certificates"
  [package]="dpkg-dev file"
  [lint]="clang-format-22 clang-tidy-22 python3-venv ca-certificates git"
)

missing=()
for group in "${@:-build}"; do
  for package in ${groups[$group]:?"error: unknown group, expected one of: ${!groups[*]}"}; do
    status=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null || true)
    [[ $status == installed ]] || missing+=("$package")
  done
done
((${#missing[@]})) || exit 0
if $only_lists; then
  echo "${missing[*]}"
  exit 0
fi

as_root=()
((EUID == 0)) || as_root=(sudo)
echo "Installing missing packages with ${as_root[*]:+sudo }apt-get: ${missing[*]}" >&2
"${as_root[@]}" apt-get update >&2
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install --yes --no-install-recommends "${missing[@]}" >&2
