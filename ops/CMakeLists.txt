set(generated_root ${PROJECT_BINARY_DIR}/include/generated)
set(generated ${generated_root}/opforge/ops)
file(MAKE_DIRECTORY ${generated})

macro(opforge_ods name)
  opforge_tablegen(${generated}/${name} ${ARGN})
  list(APPEND generated_files ${generated}/${name})
endmacro()

foreach(part IN ITEMS "h;decls" "cpp;defs")
  list(POP_FRONT part extension kind)
  opforge_ods(Dialect.${extension}.inc Dialect.td -gen-dialect-${kind} -dialect=npu)
  opforge_ods(Interfaces.${extension}.inc Dialect.td -gen-op-interface-${kind})
  opforge_ods(Attrs.${extension}.inc Layout.td -gen-attrdef-${kind} -attrdefs-dialect=npu)
  opforge_ods(Ops.${extension}.inc Ops.td -gen-op-${kind})
  opforge_ods(LaunchAttrs.${extension}.inc LaunchOps.td -gen-attrdef-${kind} -attrdefs-dialect=npu)
  opforge_ods(LaunchOps.${extension}.inc LaunchOps.td -gen-op-${kind})
  opforge_ods(PtoDialect.${extension}.inc Pto.td -gen-dialect-${kind} -dialect=pto)
  opforge_ods(PtoEnums.${extension}.inc Pto.td -gen-enum-${kind})
  opforge_ods(PtoTypes.${extension}.inc Pto.td -gen-typedef-${kind} -typedefs-dialect=pto)
  opforge_ods(PtoOps.${extension}.inc Pto.td -gen-op-${kind})
endforeach()
opforge_ods(Passes.h.inc Passes.td -gen-pass-decls -name Npu)
add_custom_target(opforge-ods DEPENDS ${generated_files})

opforge_layer(ops
  Adapter.cpp
  BlockedFlow.cpp
  Cast.cpp
  Constants.cpp
  DimNames.cpp
  Evaluate.cpp
  Fold.cpp
  Folders.cpp
  ForeignOps.cpp
  FrameLayout.cpp
  FunctionUsers.cpp
  Fused.cpp
  IndexSymbols.cpp
  InferShapes.cpp
  Init.cpp
  Inlining.cpp
  Jit.cpp
  LayoutAttr.cpp
  Locations.cpp
  LowerToCalls.cpp
  Names.cpp
  Outline.cpp
  Reduce.cpp
  Refine.cpp
  Reify.cpp
  ShapeAnalysis.cpp
  ShapeInterfaces.cpp
  Signature.cpp
  Slots.cpp
  Tile.cpp
  TransData.cpp
  Types.cpp
  Weights.cpp
  analysis/ControlFlow.cpp
  analysis/CostShapes.cpp
  analysis/FunctionShapes.cpp
  analysis/InferenceState.cpp
  analysis/Origins.cpp
  analysis/Upstream.cpp
  analysis/Values.cpp
  codegen/CompiledProgram.cpp
  codegen/Decompose.cpp
  codegen/LibraryObject.cpp
  codegen/LowerOutlined.cpp
  codegen/Objects.cpp
  codegen/RuntimeAbi.cpp
  codegen/RuntimeChecks.cpp
  codegen/ScalarFixes.cpp
  codegen/TensorFixes.cpp
  fusion/Fuse.cpp
  fusion/HeavyFolds.cpp
  layout/AssignFormats.cpp
  layout/Conversions.cpp
  layout/Lanes.cpp
  layout/LayoutGraph.cpp
  linalg/Arithmetic.cpp
  linalg/Broadcast.cpp
  linalg/Checks.cpp
  linalg/Cleanup.cpp
  linalg/Concat.cpp
  linalg/Context.cpp
  linalg/Contraction.cpp
  linalg/Elementwise.cpp
  linalg/Gather.cpp
  linalg/ImportUpstream.cpp
  linalg/Moves.cpp
  linalg/Norm.cpp
  linalg/Pad.cpp
  linalg/Reduce.cpp
  linalg/Reshape.cpp
  linalg/Retype.cpp
  linalg/Scalars.cpp
  linalg/ShapeOps.cpp
  linalg/Slice.cpp
  linalg/Space.cpp
  linalg/StridedMap.cpp
  linalg/TExpandS.cpp
  linalg/ToLinalg.cpp
  linalg/TransData.cpp
  linalg/Transpose.cpp
  onnx/Activation.cpp
  onnx/Annotate.cpp
  onnx/Builder.cpp
  onnx/Conv.cpp
  onnx/Converters.cpp
  onnx/Einsum.cpp
  onnx/Elementwise.cpp
  onnx/Functions.cpp
  onnx/Graph.cpp
  onnx/Indexing.cpp
  onnx/MatMul.cpp
  onnx/ExternalFiles.cpp
  onnx/ModelFile.cpp
  onnx/Move.cpp
  onnx/Node.cpp
  onnx/Nodes.cpp
  onnx/Norm.cpp
  onnx/Order.cpp
  onnx/Pool.cpp
  onnx/Quantize.cpp
  onnx/Reduce.cpp
  onnx/Regions.cpp
  onnx/Resize.cpp
  onnx/Scan.cpp
  onnx/Sequence.cpp
  onnx/ShapeOps.cpp
  onnx/SlidingWindow.cpp
  onnx/TensorReader.cpp
  onnx/TypeCodes.cpp
  onnx/UnknownOps.cpp
  pto/ChipRules.cpp
  pto/Core.cpp
  pto/DeviceState.cpp
  pto/Dialect.cpp
  pto/Elementwise.cpp
  pto/GatherSum.cpp
  pto/Hazards.cpp
  pto/KernelBuilder.cpp
  pto/Lowering.cpp
  pto/Move.cpp
  pto/Passes.cpp
  pto/Simulator.cpp
  pto/Sync.cpp
  pto/ToEmitC.cpp
  pto/Transfers.cpp
  # Their generated code is large, and its names clash.
  ALONE
  Dialect.cpp
  LaunchOps.cpp
  Ops.cpp)
add_dependencies(opforge-ops opforge-ods)
target_include_directories(opforge-ops SYSTEM PUBLIC $<BUILD_INTERFACE:${generated_root}>)
target_link_libraries(opforge-ops PUBLIC Opforge::Runtime opforge-mlir)

# ONNX's own CMake package would bring in its checker, which rejects current models.
find_package(Protobuf REQUIRED)
find_library(ONNX_PROTO_LIBRARY onnx_proto REQUIRED)
target_link_libraries(opforge-ops PRIVATE ${ONNX_PROTO_LIBRARY} protobuf::libprotobuf)

opforge_library(Compiler ops)
target_include_directories(OpforgeCompiler SYSTEM INTERFACE $<BUILD_INTERFACE:${generated_root}>)
# An installed tree looks for MLIR anew, in OpforgeConfig.cmake.
target_link_libraries(OpforgeCompiler PUBLIC Opforge::Runtime $<BUILD_INTERFACE:opforge-mlir>)

# Upstream headers only, so that editing ours never rebuilds it.
target_precompile_headers(opforge-ops PRIVATE
  <fmt/format.h>
  <fmt/ranges.h>
  <llvm/ADT/TypeSwitch.h>
  <llvm/Support/CommandLine.h>
  <llvm/Support/JSON.h>
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/Tensor/IR/Tensor.h>
  <mlir/IR/BuiltinOps.h>
  <mlir/IR/DialectImplementation.h>
  <mlir/IR/Matchers.h>
  <mlir/IR/PatternMatch.h>
  <mlir/Pass/Pass.h>
  <mlir/Pass/PassManager.h>)
