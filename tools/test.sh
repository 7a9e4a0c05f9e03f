#!/usr/bin/env bash
# Installs what is missing, builds everything, and runs all tests.
#   tools/test.sh [default|sanitize]
set -euo pipefail
cd "$(dirname "$0")/.."

preset=${1:-default}
tools/setup.sh build test
flags=()
if [[ $preset == default ]]; then
  # Debian 12 packages neither nanobind nor ml_dtypes.
  /usr/bin/python3 -m venv build/venv
  build/venv/bin/pip install --quiet --disable-pip-version-check --requirement tests/python/requirements.txt
  flags=(-DOPFORGE_PYTHON_PACKAGE=ON "-DPython_EXECUTABLE=$PWD/build/venv/bin/python")
fi
cmake --preset "$preset" "${flags[@]}" --log-level=WARNING >/dev/null
cmake --build --preset "$preset"
ctest --preset "$preset"
