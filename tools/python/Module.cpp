#include "opforge/tools/python/Bindings.h"

#include "opforge/registry/support/Text.h"

#include <llvm/Support/JSON.h>

#include <unistd.h>

using namespace opforge::python;

Failure::Failure(const Error &error)
    : std::runtime_error(
          llvm::json::fixUTF8(escapeControls(error.message, "\n"))) {}

GilRelease::~GilRelease() {
  // While Python exits, it ends a daemon thread here by unwinding it, which
  // aborts in a destructor. So the thread waits for the process to end.
  try {
    PyEval_RestoreThread(thread);
  } catch (...) {
    while (true)
      pause();
  }
}

NB_MODULE(_core, module) {
  // A daemon thread keeps its graph to the end, through no fault of the user.
  nb::set_leak_warnings(false);
  module.attr("__version__") = OPFORGE_VERSION;
  nb::exception<Failure> error(module, "Error");
  error.attr("__module__") = "opforge";
  error.attr("__doc__") = "Bad input. Its message is the whole diagnostic: the "
                          "place, what was found and what was expected.";
  bindArrays(module);
  bindDims(module);
  bindSession(module);
}
