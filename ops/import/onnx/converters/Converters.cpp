#include "opforge/ops/import/onnx/converters/Families.h"

namespace opforge::npu::importer {

const Converters &getConverters() {
  static const Converters kConverters = [] {
    Converters converters;
    registerActivationConverters(converters);
    registerConvConverters(converters);
    registerEinsumConverters(converters);
    registerElementwiseConverters(converters);
    registerIndexingConverters(converters);
    registerMatMulConverters(converters);
    registerMoveConverters(converters);
    registerNormConverters(converters);
    registerPoolConverters(converters);
    registerQuantizeConverters(converters);
    registerReduceConverters(converters);
    registerResizeConverters(converters);
    registerScanConverters(converters);
    registerSequenceConverters(converters);
    registerShapeOpConverters(converters);
    return converters;
  }();
  return kConverters;
}

} // namespace opforge::npu::importer
