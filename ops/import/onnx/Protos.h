// ONNX's protobuf classes, with the settings that Debian built them with.

#ifndef OPFORGE_OPS_IMPORT_ONNX_PROTOS_H
#define OPFORGE_OPS_IMPORT_ONNX_PROTOS_H

#define ONNX_ML 1
#define ONNX_NAMESPACE onnx
#include <onnx/onnx_pb.h> // IWYU pragma: export

#endif // OPFORGE_OPS_IMPORT_ONNX_PROTOS_H
