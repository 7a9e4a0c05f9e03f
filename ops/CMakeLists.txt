set(generated_root ${PROJECT_BINARY_DIR}/include/generated)
set(generated ${generated_root}/opforge/ops)
file(MAKE_DIRECTORY ${generated})

opforge_tablegen(${generated}/Dialect.h.inc Ops.td -gen-dialect-decls -dialect=npu)
opforge_tablegen(${generated}/Dialect.cpp.inc Ops.td -gen-dialect-defs -dialect=npu)
opforge_tablegen(${generated}/Attrs.h.inc Ops.td -gen-attrdef-decls -attrdefs-dialect=npu)
opforge_tablegen(${generated}/Attrs.cpp.inc Ops.td -gen-attrdef-defs -attrdefs-dialect=npu)
opforge_tablegen(${generated}/Interfaces.h.inc Dialect.td -gen-op-interface-decls)
opforge_tablegen(${generated}/Interfaces.cpp.inc Dialect.td -gen-op-interface-defs)
opforge_tablegen(${generated}/Ops.h.inc Ops.td -gen-op-decls)
opforge_tablegen(${generated}/Ops.cpp.inc Ops.td -gen-op-defs)
opforge_tablegen(${generated}/Passes.h.inc Passes.td -gen-pass-decls -name Npu)
add_custom_target(opforge-ods DEPENDS
  ${generated}/Dialect.h.inc ${generated}/Dialect.cpp.inc
  ${generated}/Attrs.h.inc ${generated}/Attrs.cpp.inc
  ${generated}/Interfaces.h.inc ${generated}/Interfaces.cpp.inc
  ${generated}/Ops.h.inc ${generated}/Ops.cpp.inc
  ${generated}/Passes.h.inc)

opforge_layer(ops
  Adapter.cpp
  BlockedFlow.cpp
  Constants.cpp
  Dialect.cpp
  Fold.cpp
  FrameLayout.cpp
  FunctionUsers.cpp
  InferShapes.cpp
  Init.cpp
  Jit.cpp
  LayoutAttr.cpp
  Locations.cpp
  LowerToCalls.cpp
  Ops.cpp
  Tile.cpp
  TransData.cpp
  Types.cpp)
add_dependencies(opforge-ops opforge-ods)
target_include_directories(opforge-ops SYSTEM PUBLIC $<BUILD_INTERFACE:${generated_root}>)
target_link_libraries(opforge-ops PUBLIC opforge-kernels opforge-mlir)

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
