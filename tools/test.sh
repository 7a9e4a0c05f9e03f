#!/usr/bin/env bash
# Installs what is missing, builds everything, and runs all tests.
#   tools/test.sh [default|sanitize]
set -euo pipefail
cd "$(dirname "$0")/.."

preset=${1:-default}
tools/setup.sh build test
cmake --preset "$preset" --log-level=WARNING >/dev/null
cmake --build --preset "$preset"
ctest --preset "$preset"
