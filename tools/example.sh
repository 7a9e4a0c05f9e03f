#!/usr/bin/env bash
# Installs what is missing, builds `opforge`, and runs the README's example.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/setup.sh build
cmake --preset default --log-level=WARNING >/dev/null
cmake --build --preset default --target opforge opforge-opt >&2
build/bin/opforge run docs/examples/halo.mlir
