#ifndef OPFORGE_OPS_IR_OPERATORS_PAD_TD
#define OPFORGE_OPS_IR_OPERATORS_PAD_TD

include "opforge/ops/ir/operators/Operator.td"

def Npu_PadV3Op : Npu_Operator<"pad_v3", "PadV3"> {
  let description = [{
    `x` has any element type, and a rank of at least 1. `paddings` is i32 or
    i64, is read flat, and has two entries for each axis, outermost first:
    `l0, r0, l1, r1, ...`, or with `paddings_contiguous = false`,
    `l0, l1, ..., r0, r1, ...`. An axis of size n becomes n + l + r, which must
    not be negative. Every bit of an element is kept, NaN payloads included.

    | `mode` | `abcd` padded by (2, 2) | Each of l and r |
    |---|---|---|
    | `"constant"` (default) | `00abcd00` | at least -n |
    | `"edge"` | `aaabcddd` | at least -n; 0 if n is 0 |
    | `"reflect"` | `cbabcdcb` | -n to n - 1; 0 if n is 0 |
    | `"symmetric"` | `baabcddc` | -n to n |
    | `"circular"` | `cdabcdab` | -n to n |

    A negative entry crops, after the other side has been padded: `abcde` with
    (-3, 3) reflects to `dedcb`. `constant_values` is a scalar of `x`'s type.
    It defaults to zero, and only constant mode uses it.

    `crop_then_repeat = true` is our addition, for ONNX's meaning of the other modes:
    the crops come first, and a border repeats what they leave, up to 4,096 times.
    `ab` with (3, 0) reflects to `babab`.

    ```mlir
    func.func @halo(%x: tensor<?x8xf16>, %fill: tensor<f16>) -> (tensor<?x11xf16>, tensor<?x11xf16>) {
      %p = arith.constant dense<[[0, 0], [1, 2]]> : tensor<2x2xi32>
      %a = npu.pad_v3 %x by %p fill %fill
          : (tensor<?x8xf16>, tensor<2x2xi32>, tensor<f16>) -> tensor<?x11xf16>
      %b = npu.pad_v3 %x by %p mode "reflect"
          : (tensor<?x8xf16>, tensor<2x2xi32>) -> tensor<?x11xf16>
      return %a, %b : tensor<?x11xf16>, tensor<?x11xf16>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `by` $paddings (`fill` $constant_values^)? (`mode` $mode^)? attr-dict
    `:` functional-type(operands, results)
  }];
  let hasFolder = 1;
}

def Npu_PadV3GradOp : Npu_Operator<"pad_v3_grad", "PadV3Grad"> {
  let description = [{
    `x` is the gradient of the padded tensor, and `paddings` and the attributes
    are those of the forward op, except that `mode` defaults to `"reflect"`.
    Each element is added to the position that it was read from. Fill positions
    are dropped, and positions that nothing read are zero.

    It takes every type but fp8 and the 4-bit ones. A sum starts from zero and
    takes its terms in row-major order; f16 and bf16 sum in f32 and round once,
    to nearest even. So a result has the same bits on every target and for any
    number of threads.

    ```mlir
    func.func @halo_grad(%dy: tensor<?x11xbf16>) -> tensor<?x8xbf16> {
      %p = arith.constant dense<[0, 0, 1, 2]> : tensor<4xi64>
      %dx = npu.pad_v3_grad %dy by %p mode "edge"
          : (tensor<?x11xbf16>, tensor<4xi64>) -> tensor<?x8xbf16>
      return %dx : tensor<?x8xbf16>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `by` $paddings (`mode` $mode^)? attr-dict
    `:` functional-type(operands, results)
  }];
  let hasFolder = 1;
}

def Npu_PadOp : Npu_Operator<"pad", "Pad"> {
  let description = [{
    `paddings` holds (before, after) pairs.

    ```mlir
    func.func @border(%x: tensor<3xi8>, %p: tensor<1x2xi32>) -> tensor<?xi8> {
      %y = npu.pad %x by %p : (tensor<3xi8>, tensor<1x2xi32>) -> tensor<?xi8>
      return %y : tensor<?xi8>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `by` $paddings attr-dict `:` functional-type(operands, results)
  }];
  let hasFolder = 1;
}

def Npu_MirrorPadOp : Npu_Operator<"mirror_pad", "MirrorPad"> {
  let description = [{
    `mode` is `"REFLECT"` or `"SYMMETRIC"`, and `paddings` holds (before, after)
    pairs.

    ```mlir
    func.func @mirror(%x: tensor<3xf32>) -> tensor<7xf32> {
      %p = arith.constant dense<2> : tensor<1x2xi32>
      %y = npu.mirror_pad %x by %p mode "SYMMETRIC"
          : (tensor<3xf32>, tensor<1x2xi32>) -> tensor<7xf32>
      return %y : tensor<7xf32>
    }
    ```
  }];
  let assemblyFormat = [{
    $x `by` $paddings `mode` $mode attr-dict
    `:` functional-type(operands, results)
  }];
  let hasFolder = 1;
}

def Npu_NumberAttr : AnyAttrOf<[APIntAttr, Attr<
    CPred<"::llvm::isa<::mlir::FloatAttr>($_self)">, "float attribute">],
    "integer or float attribute">;

def Npu_ConstantPadNdOp : Npu_Operator<"constant_pad_nd", "ConstantPadNd"> {
  let description = [{
    `pad` lists (before, after) pairs from the last axis backwards, and may stop
    early. A negative entry crops, by at most the axis's size.

    `value` defaults to 0 and keeps its own type, so an i64 fill is exact; write
    one above 2^63 - 1 with `: ui64`. If any pad is positive, `value` must fit
    the element type: it never saturates. A fraction truncates towards zero for
    integers, anything but zero is true for i1, and a negative integer down to
    -max wraps for unsigned types.

    As in torch_npu, fp8 and fp4 cannot be cropped, and for fp4, which packs two
    values a byte, both pads of the last axis must be even.

    ```mlir
    func.func @mask(%x: tensor<4x8xf16>) -> tensor<4x10xf16> {
      %y = npu.constant_pad_nd %x pad [-1, 3] value(-2.5)
          : tensor<4x8xf16> -> tensor<4x10xf16>
      return %y : tensor<4x10xf16>
    }
    ```
  }];
  // Its attributes take more forms than the derived ones would.
  let arguments = (ins
    AnyTensor:$x,
    DenseI64ArrayAttr:$pad,
    OptionalAttr<Npu_NumberAttr>:$value);
  let assemblyFormat = [{
    $x `pad` $pad (`value` `(` $value^ `)`)? attr-dict `:` type($x) `->` type($y)
  }];
  let hasFolder = 1;
}

#endif // OPFORGE_OPS_IR_OPERATORS_PAD_TD
