#include "opforge/ops/onnx/Families.h"

namespace opforge::npu::importer {

const Converters &getConverters() {
  static const Converters kConverters = [] {
    Converters converters;
    registerActivationConverters(converters);
    registerElementwiseConverters(converters);
    registerIndexingConverters(converters);
    registerMoveConverters(converters);
    registerNormConverters(converters);
    registerQuantizeConverters(converters);
    registerReduceConverters(converters);
    registerResizeConverters(converters);
    registerSequenceConverters(converters);
    registerScanConverters(converters);
    registerShapeOpConverters(converters);
    return converters;
  }();
  return kConverters;
}

} // namespace opforge::npu::importer
