#!/usr/bin/env bash
# Runs a fuzzer under ASan and UBSan, for ten minutes unless a flag says otherwise.
#   tools/fuzz.sh cann|dim|graph|npy|onnx|target|type [libFuzzer's flags, and folders of further inputs]
set -euo pipefail
cd "$(dirname "$0")/.."

name=${1:?"error: no fuzzer named, expected cann, dim, graph, npy, onnx, target or type"}
shift
tools/setup.sh build test
cmake --preset fuzz --log-level=WARNING >/dev/null
cmake --build build-fuzz --target "opforge-fuzz-$name"
PYTHONPATH=tests/lit/Inputs /usr/bin/python3 -B tests/fuzz/seeds.py build-fuzz/corpus

# Debian's LLVM is not instrumented, so it would trip over what our copies of its allocators poison.
export ASAN_OPTIONS=allocator_may_return_null=1:allow_user_poisoning=0
export LSAN_OPTIONS=suppressions=$PWD/tests/unit/leaks.supp
exec "build-fuzz/bin/opforge-fuzz-$name" -max_total_time=600 -timeout=20 -artifact_prefix="build-fuzz/$name-" \
  "build-fuzz/corpus/$name" "$@"
