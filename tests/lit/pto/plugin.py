# The tutorial's plugin gets a tile program, which gives the host's bits.
# DEFINE: %{run} = opforge run %S/../../../docs/examples/im2col/columns.mlir --plugin %libdir/test/im2col.so \
# DEFINE:   --dim x_0=2 --dim x_2=40 --dim x_3=33 --random-inputs
# RUN: %{run} --output %t.npy
# RUN: %{run} --target=ascend910b --simulate --expect %t.npy --atol 0
