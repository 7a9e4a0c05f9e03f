// The order in which a graph's nodes can run. Files should be in it, and edited
// ones often are not.

#ifndef OPFORGE_OPS_IMPORT_ONNX_ORDER_H
#define OPFORGE_OPS_IMPORT_ONNX_ORDER_H

#include "opforge/registry/Result.h"

#include "opforge/ops/import/onnx/Protos.h"

namespace opforge::npu::importer {

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// The nodes' indices, each after those that it reads from, and otherwise in
/// the file's order. Fails on a cycle.
Result<std::vector<int>> sortNodes(const Nodes &nodes);

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_ORDER_H
