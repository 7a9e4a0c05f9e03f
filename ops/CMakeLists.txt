set(generated ${generated_root}/opforge/ops)
file(MAKE_DIRECTORY ${generated})

add_executable(opforge-derive-ods ir/DeriveOds.cpp)
target_link_libraries(opforge-derive-ods PRIVATE Opforge::Rules)
add_custom_command(OUTPUT ${generated}/Derived.td
  COMMAND opforge-derive-ods > Derived.td.new
  COMMAND ${CMAKE_COMMAND} -E copy_if_different Derived.td.new ${generated}/Derived.td
  DEPENDS opforge-derive-ods
  VERBATIM)

macro(opforge_ods name)
  opforge_tablegen(${generated}/${name} ${ARGN})
  list(APPEND generated_files ${generated}/${name})
endmacro()

foreach(part IN ITEMS "h;decls" "cpp;defs")
  list(POP_FRONT part extension kind)
  opforge_ods(Dialect.${extension}.inc Dialect.td -gen-dialect-${kind} -dialect=npu)
  opforge_ods(Interfaces.${extension}.inc Dialect.td -gen-op-interface-${kind})
  opforge_ods(Attrs.${extension}.inc ir/Layout.td -gen-attrdef-${kind} -attrdefs-dialect=npu)
  opforge_ods(Ops.${extension}.inc Ops.td -gen-op-${kind})
  opforge_ods(LaunchAttrs.${extension}.inc ir/LaunchOps.td -gen-attrdef-${kind} -attrdefs-dialect=npu)
  opforge_ods(LaunchOps.${extension}.inc ir/LaunchOps.td -gen-op-${kind})
  opforge_ods(PtoDialect.${extension}.inc pto/ir/Pto.td -gen-dialect-${kind} -dialect=pto)
  opforge_ods(PtoEnums.${extension}.inc pto/ir/Pto.td -gen-enum-${kind})
  opforge_ods(PtoTypes.${extension}.inc pto/ir/Pto.td -gen-typedef-${kind} -typedefs-dialect=pto)
  opforge_ods(PtoOps.${extension}.inc pto/ir/Pto.td -gen-op-${kind})
endforeach()
opforge_ods(Passes.h.inc Passes.td -gen-pass-decls -name Npu)
add_custom_target(opforge-ods DEPENDS ${generated_files})

opforge_find_families(from_onnx "import/onnx/converters/*.cpp;import/onnx/microsoft/*.cpp" OnnxFamilies.inc)
opforge_find_families(to_linalg linalg/converters/*.cpp LinalgFamilies.inc)
opforge_layer(ops
  ${from_onnx}
  ${to_linalg}
  Init.cpp
  Session.cpp
  ShapeAnalysis.cpp
  analysis/BlockedFlow.cpp
  analysis/ControlFlow.cpp
  analysis/CostShapes.cpp
  analysis/DataSizes.cpp
  analysis/FunctionShapes.cpp
  analysis/FunctionUsers.cpp
  analysis/IndexSymbols.cpp
  analysis/InferenceState.cpp
  analysis/Loops.cpp
  analysis/Origins.cpp
  analysis/Reify.cpp
  analysis/Upstream.cpp
  analysis/Values.cpp
  driver/Diagnostics.cpp
  driver/DimBounds.cpp
  driver/Graph.cpp
  driver/Limits.cpp
  driver/NamedTensors.cpp
  driver/PlanReport.cpp
  driver/SimulatedChip.cpp
  driver/SourceFile.cpp
  host/ForeignOps.cpp
  host/FrameLayout.cpp
  host/Jit.cpp
  host/LowerToCalls.cpp
  host/Outline.cpp
  host/Signature.cpp
  host/Slots.cpp
  host/codegen/CompiledProgram.cpp
  host/codegen/Decompose.cpp
  host/codegen/LibraryObject.cpp
  host/codegen/LowerOutlined.cpp
  host/codegen/Objects.cpp
  host/codegen/RuntimeAbi.cpp
  host/codegen/RuntimeChecks.cpp
  host/codegen/ScalarFixes.cpp
  host/codegen/TensorFixes.cpp
  import/onnx/Annotate.cpp
  import/onnx/Builder.cpp
  import/onnx/Calls.cpp
  import/onnx/Converters.cpp
  import/onnx/ExternalFiles.cpp
  import/onnx/ForeignInputs.cpp
  import/onnx/Functions.cpp
  import/onnx/Graph.cpp
  import/onnx/ModelFile.cpp
  import/onnx/Node.cpp
  import/onnx/Nodes.cpp
  import/onnx/Order.cpp
  import/onnx/SlidingWindow.cpp
  import/onnx/TensorReader.cpp
  import/onnx/TypeCodes.cpp
  import/onnx/UnknownOps.cpp
  import/onnx/common/Heads.cpp
  import/onnx/common/Operands.cpp
  import/onnx/common/Quantized.cpp
  import/onnx/flow/Branches.cpp
  import/onnx/flow/Bundle.cpp
  import/onnx/flow/Drafts.cpp
  import/onnx/flow/LoopBuilder.cpp
  import/onnx/flow/LoopNodes.cpp
  import/onnx/flow/SequenceNodes.cpp
  import/onnx/flow/Sequences.cpp
  import/onnx/flow/SizeWriter.cpp
  import/upstream/ImportUpstream.cpp
  ir/Adapter.cpp
  ir/Cast.cpp
  ir/ConstantFolding.cpp
  ir/Constants.cpp
  ir/CreateOperator.cpp
  ir/DimNames.cpp
  ir/Folders.cpp
  ir/Fused.cpp
  ir/LayoutAttr.cpp
  ir/Locations.cpp
  ir/Names.cpp
  ir/ShapeInterfaces.cpp
  ir/TransData.cpp
  ir/Types.cpp
  linalg/Arithmetic.cpp
  linalg/Checks.cpp
  linalg/Cleanup.cpp
  linalg/Context.cpp
  linalg/Converters.cpp
  linalg/FromPlan.cpp
  linalg/MapReduce.cpp
  linalg/Moves.cpp
  linalg/Primitives.cpp
  linalg/Retype.cpp
  linalg/Scalars.cpp
  linalg/ToLinalg.cpp
  pto/ir/ChipRules.cpp
  pto/ir/CubeRules.cpp
  pto/ir/DeviceState.cpp
  pto/ir/Dialect.cpp
  pto/ir/Hazards.cpp
  pto/lowering/BlockBuilder.cpp
  pto/lowering/Cube.cpp
  pto/lowering/CubeSource.cpp
  pto/lowering/CpuSimulator.cpp
  pto/lowering/Fold.cpp
  pto/lowering/Index.cpp
  pto/lowering/Kernel.cpp
  pto/lowering/KernelBuilder.cpp
  pto/lowering/Lowering.cpp
  pto/lowering/MapReduce.cpp
  pto/lowering/Move.cpp
  pto/lowering/Passes.cpp
  pto/lowering/RowGather.cpp
  pto/lowering/Samples.cpp
  pto/lowering/StatedTile.cpp
  pto/lowering/Sync.cpp
  pto/lowering/Tables.cpp
  pto/lowering/ToEmitC.cpp
  pto/sim/Arithmetic.cpp
  pto/sim/Computing.cpp
  pto/sim/Core.cpp
  pto/sim/CubeTransfers.cpp
  pto/sim/Interpreter.cpp
  pto/sim/Multiplying.cpp
  pto/sim/Rearranging.cpp
  pto/sim/SimulatedDevice.cpp
  pto/sim/Simulator.cpp
  pto/sim/Timeline.cpp
  pto/sim/Timing.cpp
  pto/sim/Transfers.cpp
  transforms/AdaptToChip.cpp
  transforms/AssignFormats.cpp
  transforms/Conversions.cpp
  transforms/Decompose.cpp
  transforms/Evaluate.cpp
  transforms/fusion/Fuse.cpp
  transforms/fusion/FusionGroups.cpp
  transforms/fusion/HeavyFolds.cpp
  transforms/fusion/Idioms.cpp
  transforms/InferShapes.cpp
  transforms/Inlining.cpp
  transforms/LayoutGraph.cpp
  transforms/LowerPrecision.cpp
  transforms/PaddingLanes.cpp
  transforms/PrecisionChoice.cpp
  transforms/Refine.cpp
  transforms/RightOperands.cpp
  transforms/SubPixel.cpp
  transforms/Tile.cpp
  transforms/Weights.cpp
  # Their generated code is large, and its names clash.
  ALONE
  Dialect.cpp
  Ops.cpp
  ir/LaunchOps.cpp)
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
