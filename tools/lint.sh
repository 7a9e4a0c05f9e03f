#!/usr/bin/env bash
# Checks all code with clang-format, clang-tidy, ruff and mypy. Needs the build of tools/test.sh.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/setup.sh lint
# Debian 12 does not package ruff.
linters=build/linters
if [[ ! -x $linters/bin/mypy ]]; then
  /usr/bin/python3 -m venv "$linters"
  "$linters/bin/pip" install --quiet mypy==2.5.0 ruff==0.17.8
fi

git ls-files -z '*.h' '*.c' '*.cpp' | xargs -0 clang-format-22 --dry-run --Werror
"$linters/bin/ruff" check --quiet
"$linters/bin/ruff" format --check --quiet
mypy=("$linters/bin/mypy" --strict --cache-dir=build/mypy)
git ls-files -z 'tests/benchmarks/*.py' 'docs/*.py' 'tools/*.py' ':!tools/python' |
  xargs -0 "${mypy[@]}" --ignore-missing-imports
"${mypy[@]}" --python-executable=build/venv/bin/python --untyped-calls-exclude=onnx tools/python
run-clang-tidy-22 -p build -quiet -hide-progress '\.cpp$' '/Unity/'
echo "lint: no findings"
