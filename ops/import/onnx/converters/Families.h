// The converters from ONNX's operators, by family.

#ifndef OPFORGE_OPS_IMPORT_ONNX_CONVERTERS_FAMILIES_H
#define OPFORGE_OPS_IMPORT_ONNX_CONVERTERS_FAMILIES_H

#include "opforge/ops/import/onnx/Node.h"

namespace opforge::npu::importer {

/// All of them.
const Converters &getConverters();

void registerActivationConverters(Converters &converters);
void registerConvConverters(Converters &converters);
void registerEinsumConverters(Converters &converters);
void registerElementwiseConverters(Converters &converters);
void registerIndexingConverters(Converters &converters);
void registerMatMulConverters(Converters &converters);
void registerMoveConverters(Converters &converters);
void registerNormConverters(Converters &converters);
void registerPoolConverters(Converters &converters);
void registerQuantizeConverters(Converters &converters);
void registerReduceConverters(Converters &converters);
void registerResizeConverters(Converters &converters);
void registerScanConverters(Converters &converters);
void registerSequenceConverters(Converters &converters);
void registerShapeOpConverters(Converters &converters);

/// For an operator whose inputs are those of ours, and that has no attributes.
inline Converter sameAs(const char *name, const Attributes &attributes = {}) {
  return [=](Node &node) {
    return node.give(node.op(name, node.inputs(), attributes));
  };
}

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_CONVERTERS_FAMILIES_H
