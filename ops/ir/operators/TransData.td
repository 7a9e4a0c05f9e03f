#ifndef OPFORGE_OPS_IR_OPERATORS_TRANSDATA_TD
#define OPFORGE_OPS_IR_OPERATORS_TRANSDATA_TD

include "opforge/ops/ir/operators/Operator.td"

def Npu_TransDataOp : Npu_Operator<"trans_data", "TransData"> {
  let description = [{
    Converts between any two [formats](formats.md) of the same origin. Padding
    is written as zero, and never read. ND to or from a plain format moves nothing.

    A blocked tensor carries its layout and origin shape with it, in its type and
    at run time, so converting one needs only the two formats. The other
    attributes are optional:

    | Attribute | Meaning |
    |---|---|
    | `c0` | The result's if that is blocked, by default that of the element type; otherwise the source's |
    | `groups` | The result's if it is FRACTAL_Z or FRACTAL_Z_3D, by default the source's; otherwise the source's |
    | `origin_shape` | For blocked data that carries no origin, such as a raw dump. -1 is a size that the storage shape gives |
    | `origin_format` | The plain format of `origin_shape`, and of a blocked result's origin. `origin_shape` is otherwise in `dst_format`, or if that is blocked too, in NCHW (NCDHW for rank 5) |

    `--canonicalize` merges two conversions into one, and removes one that changes
    nothing. Blocked to plain and back stays as one conversion, since it clears
    the padding.

    ```mlir
    func.func @there_and_back(%x: tensor<1x?x8x8xf16>) -> tensor<1x8x8x?xf16> {
      %blocked = npu.trans_data %x from "NCHW" to "NC1HWC0"
          : tensor<1x?x8x8xf16> -> tensor<*xf16>
      %y = npu.trans_data %blocked from "NC1HWC0" to "NHWC"
          : tensor<*xf16> -> tensor<1x8x8x?xf16>
      return %y : tensor<1x8x8x?xf16>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `from` $src_format `to` $dst_format attr-dict `:` type($x) `->` type($y)
  }];
  let hasCanonicalizeMethod = 1;
}

#endif // OPFORGE_OPS_IR_OPERATORS_TRANSDATA_TD
