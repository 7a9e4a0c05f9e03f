# Each fuzzer passes on its seeds. For the graph fuzzer, those are a hundred random graphs.
# RUN: rm -rf %t && %python %S/../fuzz/seeds.py %t
# RUN: opforge-fuzz-cann -runs=0 %t/cann
# RUN: opforge-fuzz-dim -runs=0 %t/dim
# RUN: opforge-fuzz-graph -runs=0 %t/graph
# RUN: opforge-fuzz-npy -runs=0 %t/npy
# RUN: opforge-fuzz-onnx -runs=0 %t/onnx
# RUN: opforge-fuzz-target -runs=0 %t/target
# RUN: opforge-fuzz-type -runs=0 %t/type
