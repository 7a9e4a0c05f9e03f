#include "opforge/tools/python/Bindings.h"

#include "opforge/registry/support/Text.h"

#include <llvm/Support/JSON.h>

using namespace opforge::python;

Failure::Failure(const Error &error)
    : std::runtime_error(
          llvm::json::fixUTF8(escapeControls(error.message, "\n"))) {}

NB_MODULE(_core, module) {
  module.attr("__version__") = OPFORGE_VERSION;
  nb::exception<Failure> error(module, "Error");
  error.attr("__module__") = "opforge";
  error.attr("__doc__") = "Bad input. Its message is the whole diagnostic: the "
                          "place, what was found and what was expected.";
  bindArrays(module);
  bindDims(module);
  bindSession(module);
}
