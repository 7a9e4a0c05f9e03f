// The files that hold a model's weights.

#ifndef OPFORGE_OPS_IMPORT_ONNX_EXTERNALFILES_H
#define OPFORGE_OPS_IMPORT_ONNX_EXTERNALFILES_H

#include "opforge/ops/import/onnx/Protos.h"

#include <set>

namespace opforge::npu::importer {

/// For the model that was read from `path`.
std::set<std::string> listExternalFiles(const onnx::ModelProto &model,
                                        const std::string &path);

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_EXTERNALFILES_H
