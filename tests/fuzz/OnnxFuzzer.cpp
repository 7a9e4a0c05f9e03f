// A model is refused with a message, or imported, inferred and planned.

#include "Context.h"
#include "Fuzzer.h"

#include "opforge/ops/Passes.h"
#include "opforge/ops/import/onnx/Model.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <mlir/Pass/PassManager.h>

namespace opforge::fuzzing {
namespace {

bool compile(const std::string &path, Context &context) {
  mlir::FailureOr<npu::importer::Model> model =
      npu::importer::importModel({path}, &context);
  if (failed(model))
    return false;
  mlir::PassManager inference(&context);
  npu::buildGraphPipeline(inference);
  mlir::PassManager planning(&context);
  npu::buildLaunchPipeline(planning, *Target::load("ascend910b"));
  return succeeded(inference.run(*model->module)) &&
         succeeded(npu::importer::checkRunnable(*model->module)) &&
         succeeded(planning.run(*model->module));
}

} // namespace

void fuzz(std::string_view input) {
  // In a folder of its own, so that it finds no external data.
  static const struct Folder {
    Folder() {
      require(!llvm::sys::fs::createUniqueDirectory("onnx-fuzzer", path),
              "no temporary folder");
    }
    ~Folder() { std::ignore = llvm::sys::fs::remove_directories(path); }
    llvm::SmallString<64> path;
  } folder;
  std::string path = (folder.path + "/model.onnx").str();
  std::error_code error;
  llvm::raw_fd_ostream(path, error) << input;

  Context context;
  require(compile(path, context) || !context.messages.empty(),
          "refused without a message");
}

} // namespace opforge::fuzzing
