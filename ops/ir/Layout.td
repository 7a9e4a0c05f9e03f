#ifndef OPFORGE_OPS_IR_LAYOUT_TD
#define OPFORGE_OPS_IR_LAYOUT_TD

include "mlir/IR/TensorEncoding.td"
include "opforge/ops/Dialect.td"

def Npu_LayoutAttr : AttrDef<Npu_Dialect, "Layout",
    [DeclareAttrInterfaceMethods<VerifiableTensorEncoding>]> {
  let mnemonic = "layout";
  let summary = "The encoding of a blocked tensor";
  let description = [{
    A blocked tensor's type has its storage shape as its dims, and this as its
    encoding: the format, C0, the groups if there are several, and the origin's
    format and shape. The two shapes must agree. `--npu-infer-shapes` fills it in.

    ```mlir
    #rgb = #npu.layout<NC1HWC0, c0 = 16, origin = NCHW [?, 3, 8, 8]>
    #filter = #npu.layout<FRACTAL_Z, c0 = 16, groups = 6, origin = NCHW [24, 4, 1, 2]>
    func.func @blocked(%x: tensor<?x1x8x8x16xf16, #rgb>, %w: tensor<4x1x16x16xf16, #filter>) {
      return
    }
    ```
  }];
  let parameters = (ins
    "::opforge::Format":$format,
    "int64_t":$c0,
    "int64_t":$groups,
    "::opforge::Format":$originFormat,
    ArrayRefParameter<"int64_t", "-1 where unknown">:$originSizes);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    Shape getOrigin() const { return Shape::fromSizes(getOriginSizes()); }
    Layout getLayout() const {
      return {getOriginFormat(), getFormat(), getC0(), getGroups()};
    }
  }];
}

#endif // OPFORGE_OPS_IR_LAYOUT_TD
