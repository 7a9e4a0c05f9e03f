#!/usr/bin/env bash
# Checks all code with clang-format, clang-tidy, ruff and mypy. Needs a finished build.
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
git ls-files -z 'tests/benchmarks/*.py' 'docs/*.py' 'tools/*.py' |
  xargs -0 "$linters/bin/mypy" --strict --ignore-missing-imports --cache-dir=build/mypy
run-clang-tidy-22 -p build -quiet -hide-progress '\.cpp$' '/Unity/'
echo "lint: no findings"
