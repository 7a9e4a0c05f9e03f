// An MLIR context for one input, since a context never frees what it interns.

#ifndef OPFORGE_TESTS_FUZZ_CONTEXT_H
#define OPFORGE_TESTS_FUZZ_CONTEXT_H

#include "opforge/ops/Init.h"

#include <mlir/IR/Diagnostics.h>
#include <mlir/IR/MLIRContext.h>

namespace opforge::fuzzing {

struct Context : mlir::MLIRContext {
  Context() : MLIRContext(dialects(), Threading::DISABLED) {
    getDiagEngine().registerHandler([this](mlir::Diagnostic &message) {
      messages += message.str() + "\n";
    });
  }

  static mlir::DialectRegistry dialects() {
    mlir::DialectRegistry registry;
    registerDialects(registry);
    return registry;
  }

  std::string messages;
};

} // namespace opforge::fuzzing

#endif // OPFORGE_TESTS_FUZZ_CONTEXT_H
