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
endforeach()
opforge_ods(Passes.h.inc Passes.td -gen-pass-decls -name Npu)
add_custom_target(opforge-ods DEPENDS ${generated_files})

opforge_layer(ops)
add_dependencies(opforge-ops opforge-ods)
target_include_directories(opforge-ops SYSTEM PUBLIC $<BUILD_INTERFACE:${generated_root}>)
target_link_libraries(opforge-ops PUBLIC Opforge::Runtime opforge-mlir)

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
