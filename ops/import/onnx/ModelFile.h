// Reading an ONNX file, or saying what it is instead.

#ifndef OPFORGE_OPS_IMPORT_ONNX_MODELFILE_H
#define OPFORGE_OPS_IMPORT_ONNX_MODELFILE_H

#include "opforge/ops/import/onnx/Model.h"
#include "opforge/ops/import/onnx/Protos.h"
#include <llvm/ADT/StringRef.h>

namespace opforge::npu::importer {

/// How deep calls and subgraphs may nest, together.
constexpr int kMaxDepth = 100;
Error tooDeep();

Result<onnx::ModelProto> readModelFile(const ModelSource &source);

/// Whether a file holds only the note that Git LFS leaves in place of the data.
bool isLfsPointer(llvm::StringRef contents);
constexpr std::string_view kLfsComplaint =
    "is a Git LFS pointer, expected the file that it stands for: run `git lfs "
    "pull`";

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_MODELFILE_H
