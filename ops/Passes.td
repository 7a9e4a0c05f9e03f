// The passes of the npu dialect.

include "mlir/Pass/PassBase.td"

def PluginsOption : ListOption<"plugins", "plugins", "std::string",
                               "Libraries of operators to load first">;

def TargetOption : Option<"target", "target", "std::string", [{"host"}],
                          "A built-in target's name, or the path of a JSON file">;
def InferOption : Option<"infer", "infer", "bool", "true", "Run --npu-infer-shapes first">;
def ReleaseWeightsOption : Option<"releaseWeights", "release-weights", "bool", "false",
    "Free a resource once the module has no use for it, which no other module may have either">;

def InferShapesPass : Pass<"npu-infer-shapes", "::mlir::ModuleOp"> {
  let summary = "Refine result types and function signatures by the shape rules";
  let dependentDialects = ["::opforge::npu::NpuDialect"];
  let options = [PluginsOption];
}

def DecomposePass : Pass<"npu-decompose", "::mlir::ModuleOp"> {
  let summary = "Replace each composite of static shape that is more than one kernel by its parts";
  let options = [TargetOption, InferOption, PluginsOption];
  let dependentDialects = ["::opforge::npu::NpuDialect"];
}

def AdaptToChipPass : Pass<"npu-adapt-to-chip", "::mlir::ModuleOp"> {
  let summary = "Replace ops that a chip has no kernel for by ones that it has";
  let options = [TargetOption, InferOption, ReleaseWeightsOption, PluginsOption];
  let dependentDialects = ["::opforge::npu::NpuDialect"];
}

def LowerPrecisionPass : Pass<"npu-lower-precision", "::mlir::ModuleOp"> {
  let summary = "Keep f32 weights and activations in 16 bits, where they fit";
  let options = [
    Option<"precision", "precision", "::opforge::Precision", "::opforge::Precision::F16",
           "The type to keep them in", "::opforge::npu::describePrecisions()">,
    InferOption,
    ReleaseWeightsOption,
    PluginsOption,
  ];
  let dependentDialects = ["::opforge::npu::NpuDialect"];
}

def AssignFormatsPass : Pass<"npu-assign-formats", "::mlir::ModuleOp"> {
  let summary = "Give heavy ops the target's formats, and choose the rest at the least cost";
  let options = [
    TargetOption,
    Option<"layout", "layout", "::opforge::npu::LayoutChoice", "::opforge::npu::LayoutChoice::Best",
           "How the formats are chosen", "::opforge::npu::describeLayoutChoices()">,
    InferOption,
    ReleaseWeightsOption,
    PluginsOption,
  ];
  let dependentDialects = ["::opforge::npu::NpuDialect"];
}

def FusePass : Pass<"npu-fuse", "::mlir::ModuleOp"> {
  let summary = "Fold ops into convolutions, and group those that run as one launch";
  let options = [
    TargetOption,
    Option<"foldOnly", "fold-only", "bool", "false", "Group nothing">,
    InferOption,
    ReleaseWeightsOption,
    PluginsOption,
  ];
  let dependentDialects = ["::opforge::npu::NpuDialect"];
}

def TilePass : Pass<"npu-tile", "::mlir::ModuleOp"> {
  let summary = "Turn each operator into a launch with a plan for the target";
  let options = [TargetOption, PluginsOption];
  let dependentDialects = ["::opforge::npu::NpuDialect"];
}

def LowerToCallsPass : Pass<"npu-lower-to-calls", "::mlir::ModuleOp"> {
  let summary = "Turn launches into kernel calls over a frame and a launch table";
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::LLVM::LLVMDialect",
    "::opforge::npu::NpuDialect",
  ];
}

def ChipOption : Option<"target", "target", "std::string", [{"ascend910b"}],
                        "A built-in chip's name, or the path of a JSON file">;

def LowerToPtoPass : Pass<"npu-lower-to-pto", "::mlir::ModuleOp"> {
  let summary = "Replace each tiled function by a tile program for each of its launches";
  let options = [ChipOption, PluginsOption];
  let dependentDialects = ["::opforge::pto::PtoDialect"];
}

def VerifyPtoPass : Pass<"pto-verify", "::mlir::ModuleOp"> {
  let summary = "Check each tile program against a chip's rules, on every core";
  let options = [ChipOption, PluginsOption];
}

def PtoToEmitCPass : Pass<"pto-to-emitc", "::mlir::ModuleOp"> {
  let summary = "Verify the tile programs, and turn the module into EmitC for them";
  let options = [ChipOption, PluginsOption];
  let dependentDialects = ["::mlir::emitc::EmitCDialect"];
}

def ToLinalgPass : Pass<"npu-to-linalg", "::mlir::ModuleOp"> {
  let summary = "Infer shapes, and lower every operator to linalg, tensor and arith";
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect",
    "::mlir::complex::ComplexDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::tensor::TensorDialect",
    "::opforge::npu::NpuDialect",
  ];
  let options = [
    Option<"dropChecks", "drop-checks", "bool", "false",
           "Emit no cf.assert, so that inputs which an op refuses are undefined behaviour">,
    PluginsOption,
  ];
}

def ImportUpstreamPass : Pass<"npu-import-upstream", "::mlir::ModuleOp"> {
  let summary = "Turn tensor.pad, and packs and unpacks of our formats, into operators";
  let dependentDialects = ["::opforge::npu::NpuDialect"];
}
