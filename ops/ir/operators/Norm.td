#ifndef OPFORGE_OPS_IR_OPERATORS_NORM_TD
#define OPFORGE_OPS_IR_OPERATORS_NORM_TD

include "opforge/ops/ir/operators/Elementwise.td"

class Npu_Normalization<string mnemonic, string name> : Npu_Operator<mnemonic, name> {
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

def Npu_LayerNormV3Op : Npu_Normalization<"layer_norm_v3", "LayerNormV3"> {
  let description = [{
    `y = (x - mean) * rstd * gamma + beta`, where `rstd = 1 / sqrt(variance + epsilon)`
    and `epsilon` defaults to 1e-5. The statistics cover the axes from
    `begin_norm_axis` on, which they keep with size 1. `gamma` and `beta` each
    broadcast to `x`, so CANN's `begin_params_axis` is not taken.

    In every normalization, f16 and bf16 compute in f32 and round once. Their
    statistics are f32, and their other operands may be. The variance is the mean
    of squared differences, so a large mean does not cancel it. The statistics of
    no elements are NaN.

    ```mlir
    func.func @tokens(%x: tensor<?x384xf16>, %gamma: tensor<384xf32>, %beta: tensor<384xf32>) -> tensor<?x384xf16> {
      %y, %mean, %rstd = npu.layer_norm_v3 %x, %gamma, %beta {begin_norm_axis = -1, epsilon = 1.0e-12}
          : (tensor<?x384xf16>, tensor<384xf32>, tensor<384xf32>)
          -> (tensor<?x384xf16>, tensor<?x1xf32>, tensor<?x1xf32>)
      return %y : tensor<?x384xf16>
    }
    ```
  }];
}

def Npu_InstanceNormOp : Npu_Normalization<"instance_norm", "InstanceNorm"> {
  let description = [{
    `x` is `[N, C, ...]`, so CANN's `data_format` is not taken, and `gamma` and
    `beta` are `[C]`. The statistics cover the axes after `C`, which they keep with
    size 1. `epsilon` defaults to 1e-6. The rest is as for `npu.layer_norm_v3`.
  }];
}

def Npu_GroupNormOp : Npu_Normalization<"group_norm", "GroupNorm"> {
  let description = [{
    As `npu.instance_norm`, but runs of `C / num_groups` channels share their
    statistics, which are `[N, num_groups]`. `eps` defaults to 1e-4.
  }];
}

def Npu_BNInferOp : Npu_Normalization<"bn_infer", "BNInfer"> {
  let description = [{
    Batch normalization for inference:
    `y = (x - mean) * scale / sqrt(variance + epsilon) + offset`. `x` is
    `[N, C, ...]`, and the other operands are `[C]`.

    ```mlir
    func.func @whiten(%x: tensor<?x8x?x?xf32>, %scale: tensor<8xf32>, %offset: tensor<8xf32>,
                      %mean: tensor<8xf32>, %variance: tensor<8xf32>) -> tensor<?x8x?x?xf32> {
      %y = npu.bn_infer %x, %scale, %offset, %mean, %variance {epsilon = 1.0e-5}
          : (tensor<?x8x?x?xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>) -> tensor<?x8x?x?xf32>
      return %y : tensor<?x8x?x?xf32>
    }
    ```
  }];
}

#endif // OPFORGE_OPS_IR_OPERATORS_NORM_TD
