#!/usr/bin/env bash
# Builds a wheel in dist/ that carries LLVM and every other library that it needs.
#   tools/wheel.sh [PYTHON]    (the interpreter that it is for; default: python3)
set -euo pipefail
cd "$(dirname "$0")/.."

tools/setup.sh build wheel
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"${1:-python3}" -m venv "$work/venv"
export PATH=$work/venv/bin:$PATH
pip install --quiet --disable-pip-version-check auditwheel patchelf
pip wheel --disable-pip-version-check --no-deps --wheel-dir "$work" .
# LLVM's folder has a libgomp.so.1 that is another OpenMP runtime, and we must share oneDNN's.
LD_LIBRARY_PATH=/usr/lib/$(g++ -print-multiarch) auditwheel repair --wheel-dir dist "$work"/opforge-*.whl
