// Tile programs for Ascend: one op for each PTO instruction that we use.

#ifndef OPFORGE_OPS_PTO_IR_PTO_TD
#define OPFORGE_OPS_PTO_IR_PTO_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Pto_Dialect : Dialect {
  let name = "pto";
  let cppNamespace = "::opforge::pto";
  let summary = "Ascend's tile instructions";
  let description = [{
    The instructions of a [tile program](ascend.md). As in PTO, the destination
    comes first. An instruction works on its tiles' valid regions.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::func::FuncDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect",
  ];
  let useDefaultTypePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
}

class Pto_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::opforge::pto";
}

def Pto_Pipe : Pto_Enum<"Pipe", "a pipe", [
  I32EnumAttrCase<"MTE2", 0>, I32EnumAttrCase<"V", 1>, I32EnumAttrCase<"S", 2>,
  I32EnumAttrCase<"MTE3", 3>, I32EnumAttrCase<"ALL", 4>, I32EnumAttrCase<"MTE1", 5>,
  I32EnumAttrCase<"M", 6>, I32EnumAttrCase<"FIX", 7>]>;

def Pto_TileKind : Pto_Enum<"TileKind", "a kind of tile", [
  I32EnumAttrCase<"Vec", 0, "vec">, I32EnumAttrCase<"Mat", 1, "mat">,
  I32EnumAttrCase<"Image", 2, "image">, I32EnumAttrCase<"Left", 3, "left">,
  I32EnumAttrCase<"Right", 4, "right">, I32EnumAttrCase<"Acc", 5, "acc">,
  I32EnumAttrCase<"Bias", 6, "bias">]>;

def Pto_Order : Pto_Enum<"Order", "the order of a tile's elements", [
  I32EnumAttrCase<"RowMajor", 0, "row_major">, I32EnumAttrCase<"ColumnMajor", 1, "column_major">]>;

def Pto_PadValue : Pto_Enum<"PadValue", "a pad value", [
  I32EnumAttrCase<"Null", 0, "null">, I32EnumAttrCase<"Zero", 1, "zero">,
  I32EnumAttrCase<"Max", 2, "max">, I32EnumAttrCase<"Min", 3, "min">]>;

def Pto_State : Pto_Enum<"DeviceState", "a register that outlives a kernel", [
  I32EnumAttrCase<"VectorMask", 0, "vector_mask">, I32EnumAttrCase<"AtomicMode", 1, "atomic_mode">,
  I32EnumAttrCase<"LoadLoops", 2, "load_loops">, I32EnumAttrCase<"Unfolding", 3, "unfolding">]>;

def Pto_Comparison : Pto_Enum<"Comparison", "a comparison", [
  I32EnumAttrCase<"EQ", 0>, I32EnumAttrCase<"NE", 1>, I32EnumAttrCase<"LT", 2>,
  I32EnumAttrCase<"LE", 3>, I32EnumAttrCase<"GT", 4>, I32EnumAttrCase<"GE", 5>]>;

def Pto_Rounding : Pto_Enum<"Rounding", "a way to round", [
  I32EnumAttrCase<"RINT", 0>, I32EnumAttrCase<"FLOOR", 1>, I32EnumAttrCase<"CEIL", 2>,
  I32EnumAttrCase<"TRUNC", 3>]>;

def Pto_Tile : TypeDef<Pto_Dialect, "Tile"> {
  let mnemonic = "tile";
  let summary = "a tile";
  let description = [{
    A handle into a core's buffer, as in
    `!pto.tile<64x64xf32, valid = 60x?, column_major, pad = max>`. The capacity sets
    the pitch, and its contiguous extent takes a multiple of 32 bytes. The valid
    region is its top left; `pto.tassign` gives each `?`. The defaults are
    `valid = ?x?`, `row_major` and `pad = null`.

    A cube core's tiles name their kind last, as in `!pto.tile<128x64xf16, left>`.
    A `mat` lies in L1 as fractals: NZ, or with `column_major` ZN, which has the
    bytes of its transpose in NZ. An `image` is NC1HWC0 in L1, with room for as many
    pixels as it has rows, and three valid extents: blocks, rows and columns.
    `left`, `right` and `acc` lie in L0A, L0B and L0C, packed to their valid shape.
    A `bias` is one row in the bias table.
  }];
  let parameters = (ins
    "int64_t":$rows, "int64_t":$columns, "::mlir::Type":$elementType,
    "int64_t":$validRows, "int64_t":$validColumns, "Order":$order, "PadValue":$pad,
    "TileKind":$kind);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    bool isOnCube() const { return getKind() != TileKind::Vec; }
    bool isRowMajor() const { return getOrder() == Order::RowMajor; }
    int64_t getElementBytes() const { return getElementType().getIntOrFloatBitWidth() / 8; }
    int64_t getBytes() const { return getRows() * getColumns() * getElementBytes(); }
    int64_t getPitchBytes() const {
      return (isRowMajor() ? getColumns() : getRows()) * getElementBytes();
    }
  }];
}

def Pto_View : TypeDef<Pto_Dialect, "View"> {
  let mnemonic = "view";
  let summary = "a window of global memory";
  let description = [{
    `!pto.view<f32>` is PTO's ND, whose rows are contiguous, and
    `!pto.view<f32, column_major>` its DN.
  }];
  let parameters = (ins
    "::mlir::Type":$elementType,
    DefaultValuedParameter<"Order", "Order::RowMajor">:$order);
  let assemblyFormat = "`<` $elementType (`,` $order^)? `>`";
}

def Pto_Blocks : TypeDef<Pto_Dialect, "Blocks"> {
  let mnemonic = "blocks";
  let summary = "a window of a blocked tensor";
  let description = [{
    `!pto.blocks<16, f16>` has blocks of rows of pixels, and each pixel 16 lanes.
    As a matrix, its pixels are the rows and the lanes of all blocks the columns,
    so it serves for NC1HWC0, FRACTAL_Z and FRACTAL_NZ.
  }];
  let parameters = (ins "int64_t":$lanes, "::mlir::Type":$elementType);
  let assemblyFormat = "`<` $lanes `,` $elementType `>`";
}

class Pto_Op<string mnemonic, list<Trait> traits = []> : Op<Pto_Dialect, mnemonic, traits>;

def Pto_AssignOp : Pto_Op<"tassign", [NoMemoryEffect]> {
  let summary = "TASSIGN: places a tile in the buffer";
  let description = [{
    The address is in bytes, and a multiple of 32. Tiles that are meant to alias
    have the same name.
  }];
  let arguments = (ins StrAttr:$buffer, Index:$address, Variadic<Index>:$valid);
  let results = (outs Pto_Tile:$tile);
  let assemblyFormat = [{
    $buffer `at` $address (`valid` `(` $valid^ `)`)? attr-dict `:` qualified(type($tile))
  }];
  let hasVerifier = 1;
}

def Pto_ViewOp : Pto_Op<"view", [Pure]> {
  let summary = "A GlobalTensor over an argument or a table";
  let description = "The offset and the strides count elements, whatever the argument's shape.";
  let arguments = (ins AnyMemRef:$memory, Index:$offset, Index:$rows, Index:$columns,
                       Index:$row_stride, Index:$column_stride);
  let results = (outs Pto_View:$view);
  let assemblyFormat = [{
    $memory `[` $offset `]` `shape` `(` $rows `,` $columns `)`
    `strides` `(` $row_stride `,` $column_stride `)` attr-dict `:` type($memory) `->` qualified(type($view))
  }];
  let hasVerifier = 1;
}

def Pto_BlocksOp : Pto_Op<"blocks", [Pure]> {
  let summary = "A GlobalTensor in NC1HWC0 or NZ, for a cube core";
  let description = "The offset and the strides count elements.";
  let arguments = (ins AnyMemRef:$memory, Index:$offset, Index:$blocks, Index:$rows,
                       Index:$columns, Index:$block_stride, Index:$row_stride);
  let results = (outs Pto_Blocks:$view);
  let assemblyFormat = [{
    $memory `[` $offset `]` `shape` `(` $blocks `,` $rows `,` $columns `)`
    `strides` `(` $block_stride `,` $row_stride `)` attr-dict `:` type($memory) `->` qualified(type($view))
  }];
  let hasVerifier = 1;
}

def Pto_TableOp : Pto_Op<"table", [Pure]> {
  let summary = "Integers that lie in global memory beside the kernel's code";
  let arguments = (ins AnyAttrOf<[DenseI32ArrayAttr, DenseI64ArrayAttr]>:$entries);
  let results = (outs StaticShapeMemRefOf<[I32, I64]>:$memory);
  let assemblyFormat = "attr-dict `:` type($memory) `=` $entries";
  let hasVerifier = 1;
}

def Pto_RequireOp : Pto_Op<"require"> {
  let summary = "Traps unless the kernel's data meets a condition";
  let arguments = (ins I1:$condition);
  let assemblyFormat = "$condition attr-dict";
}

def Pto_NoteOp : Pto_Op<"note"> {
  let summary = "A comment in the emitted source";
  let arguments = (ins StrAttr:$text);
  let assemblyFormat = "$text attr-dict";
}

def Pto_BlockIdxOp : Pto_Op<"get_block_idx", [Pure]> {
  let summary = "The number of this core";
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
}

def Pto_BlockNumOp : Pto_Op<"get_block_num", [Pure]> {
  let summary = "How many cores run the kernel";
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
}

// The rules that hold on every chip are in one verifier.
class Pto_Instruction<string mnemonic, string text, dag operands> : Pto_Op<mnemonic> {
  let summary = text;
  let arguments = operands;
  let assemblyFormat = "operands attr-dict `:` qualified(type(operands))";
  let hasVerifier = 1;
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::verify() { return verifyInstruction(*this); }
  }];
}

defvar Read = Arg<Pto_Tile, "", [MemRead]>;
defvar Written = Arg<Pto_Tile, "", [MemWrite]>;
defvar Window = AnyTypeOf<[Pto_View, Pto_Blocks]>;
defvar Number = AnyTypeOf<[AnySignlessInteger, AnyFloat]>;

def Pto_LoadOp : Pto_Instruction<"tload",
    "TLOAD, on MTE2: also pads each row to 32 bytes, with poison if the pad value is null",
    (ins Written:$dst, Arg<Window, "", [MemRead]>:$src)>;
def Pto_StoreOp : Pto_Instruction<"tstore",
    "TSTORE, on MTE3. From an acc it is on FIX, and may narrow and apply Relu",
    (ins Arg<Window, "", [MemWrite]>:$dst, Read:$src, UnitAttr:$atomic_add, UnitAttr:$relu)>;
def Pto_ExpandsOp : Pto_Instruction<"texpands", "TEXPANDS: fills with a scalar",
    (ins Written:$dst, Number:$scalar)>;
def Pto_FillPadOp : Pto_Instruction<"tfillpad",
    "TFILLPAD: copies, then pads to the right edge and down to the last valid row",
    (ins Written:$dst, Read:$src)>;

class Pto_Unary<string mnemonic>
    : Pto_Instruction<mnemonic, !toupper(mnemonic), (ins Written:$dst, Read:$src)>;
def Pto_AbsOp : Pto_Unary<"tabs">;
def Pto_ExpOp : Pto_Unary<"texp">;
def Pto_LogOp : Pto_Unary<"tlog">;
def Pto_SqrtOp : Pto_Unary<"tsqrt">;
def Pto_NotOp : Pto_Unary<"tnot">;
def Pto_MoveOp : Pto_Unary<"tmov">;

class Pto_Binary<string mnemonic>
    : Pto_Instruction<mnemonic, !toupper(mnemonic), (ins Written:$dst, Read:$a, Read:$b)>;
def Pto_AndOp : Pto_Binary<"tand">;
def Pto_OrOp : Pto_Binary<"tor">;

foreach name = ["Add", "Sub", "Mul", "Div", "Max", "Min"] in {
  defvar mnemonic = !tolower(name);
  def Pto_ # name # Op : Pto_Binary<"t" # mnemonic>;
  def Pto_RowExpand # name # Op : Pto_Instruction<"trowexpand" # mnemonic,
      name # " with a value for each row, from a column-major tile of one column",
      (ins Written:$dst, Read:$a, Read:$b, Written:$tmp)>;
  def Pto_ColumnExpand # name # Op : Pto_Instruction<"tcolexpand" # mnemonic,
      name # " with a value for each column, from a tile of one row",
      (ins Written:$dst, Read:$a, Read:$b)>;
}

foreach name = ["Add", "Mul", "Max", "Min", "Shl", "Shr"] in
  def Pto_ # name # ScalarOp : Pto_Instruction<"t" # !tolower(name) # "s", name # " with a scalar",
      (ins Written:$dst, Read:$a, Number:$scalar)>;

foreach name = ["Sum", "Max", "Min", "Prod"] in {
  def Pto_Row # name # Op : Pto_Instruction<"trow" # !tolower(name),
      name # " of each row, into the first column", (ins Written:$dst, Read:$src, Written:$tmp)>;
  def Pto_Column # name # Op : Pto_Instruction<"tcol" # !tolower(name),
      name # " of each column, into the first row", (ins Written:$dst, Read:$src)>;
}

class Pto_Compare<string mnemonic, dag second> : Pto_Instruction<mnemonic,
    !toupper(mnemonic) # ": writes a bit for each element, eight to a ui8",
    !con((ins Written:$dst, Read:$a), second, (ins Pto_Comparison:$comparison))> {
  let assemblyFormat = "$comparison operands attr-dict `:` qualified(type(operands))";
}
def Pto_CompareOp : Pto_Compare<"tcmp", (ins Read:$b)>;
def Pto_CompareScalarOp : Pto_Compare<"tcmps", (ins Number:$scalar)>;
def Pto_SelectOp : Pto_Instruction<"tsel", "TSEL: takes the first source where the mask has a bit set",
    (ins Written:$dst, Read:$mask, Read:$a, Read:$b, Written:$tmp)>;

def Pto_ConvertOp : Pto_Instruction<"tcvt",
    "TCVT: to nearest even, unless it makes whole numbers and is told otherwise. Integers saturate",
    (ins Written:$dst, Read:$src, DefaultValuedAttr<Pto_Rounding, "Rounding::RINT">:$rounding)> {
  let assemblyFormat = "($rounding^)? operands attr-dict `:` qualified(type(operands))";
}
def Pto_TransposeOp : Pto_Instruction<"ttrans", "TTRANS: transposes the source's valid region",
    (ins Written:$dst, Read:$src, Written:$tmp)>;
def Pto_GatherOp : Pto_Instruction<"tgather",
    "TGATHER: each index counts elements over the source's capacity",
    (ins Written:$dst, Read:$src, Read:$indices, Written:$tmp)>;
def Pto_GatherBlocksOp : Pto_Instruction<"tgatherb",
    "TGATHERB: each ui32 is the offset, in bytes, of 32 bytes of the source",
    (ins Written:$dst, Read:$src, Read:$offsets)>;
def Pto_RowExpandOp : Pto_Instruction<"trowexpand", "TROWEXPAND: repeats the first column",
    (ins Written:$dst, Read:$src)>;
def Pto_ColumnExpandOp : Pto_Instruction<"tcolexpand", "TCOLEXPAND: repeats the first row",
    (ins Written:$dst, Read:$src)>;
def Pto_SetValueOp : Pto_Instruction<"set_value", "SetValue, on S: writes one element of the capacity",
    (ins Written:$dst, Index:$position, Number:$scalar)>;

def Pto_ExtractOp : Pto_Instruction<"textract",
    "TEXTRACT, on MTE1: from this row and column of a mat, to a left or a right",
    (ins Written:$dst, Read:$src, Index:$row, Index:$column)>;
def Pto_UnfoldOp : Pto_Instruction<"timg2col",
    "TIMG2COL, on MTE1: from this row and column of the matrix of an image's windows, to a left",
    (ins Written:$dst, Read:$src, Index:$row, Index:$column,
         Index:$height_taps, Index:$height_stride, Index:$height_dilation, Index:$top, Index:$bottom,
         Index:$width_taps, Index:$width_stride, Index:$width_dilation, Index:$left, Index:$right)> {
  let assemblyFormat = [{
    $dst `,` $src `,` $row `,` $column
    `height` `(` $height_taps `,` $height_stride `,` $height_dilation `,` $top `,` $bottom `)`
    `width` `(` $width_taps `,` $width_stride `,` $width_dilation `,` $left `,` $right `)`
    attr-dict `:` qualified(type($dst)) `,` qualified(type($src))
  }];
}
def Pto_MoveBiasOp : Pto_Instruction<"tmov_bias",
    "TMOV, on MTE1: from a mat of one row to a bias, widening f16", (ins Written:$dst, Read:$src)>;
def Pto_MatmulOp : Pto_Instruction<"tmatmul", "TMATMUL, on M: a left times a right, to an acc",
    (ins Written:$dst, Read:$a, Read:$b)>;
def Pto_MatmulAccOp : Pto_Instruction<"tmatmul_acc", "TMATMUL_ACC: adds the product to the acc",
    (ins Arg<Pto_Tile, "", [MemRead, MemWrite]>:$dst, Read:$a, Read:$b)>;
def Pto_MatmulBiasOp : Pto_Instruction<"tmatmul_bias", "TMATMUL_BIAS: adds a bias to each row",
    (ins Written:$dst, Read:$a, Read:$b, Read:$bias)>;

class Pto_Flag<string mnemonic, string text> : Pto_Op<mnemonic> {
  let summary = text;
  let arguments = (ins Pto_Pipe:$from, Pto_Pipe:$to, Index:$id);
  let assemblyFormat = "$from `->` $to `,` $id attr-dict";
  let hasVerifier = 1;
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::verify() { return verifyFlag(*this, getFrom(), getTo()); }
  }];
}
def Pto_SetFlagOp : Pto_Flag<"set_flag", "Sets a flag once the first pipe's earlier work is done">;
def Pto_WaitFlagOp : Pto_Flag<"wait_flag", "Holds the second pipe's later work until the flag is set, and clears it">;

def Pto_BarrierOp : Pto_Op<"barrier"> {
  let summary = "pipe_barrier: finishes a pipe's earlier work, or all pipes', before any later";
  let arguments = (ins Pto_Pipe:$pipe);
  let assemblyFormat = "$pipe attr-dict";
}

def Pto_ResetOp : Pto_Op<"reset"> {
  let summary = "Puts a register in the state that PTO's instructions take for granted";
  let description = [{
    The last kernel may have left anything there. `vector_mask` enables every lane,
    in the mask's normal mode. `atomic_mode` makes stores overwrite. `load_loops`
    makes a load on A5 run once. `unfolding` clears the boundary, the padding and the
    repeats with which A2/A3 moves from L1 to L0.
  }];
  let arguments = (ins Pto_State:$state);
  let assemblyFormat = "$state attr-dict";
}

#endif // OPFORGE_OPS_PTO_IR_PTO_TD
