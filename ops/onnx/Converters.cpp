#include "opforge/ops/onnx/Families.h"

namespace opforge::npu::importer {

const Converters &getConverters() {
  static const Converters kConverters = [] {
    Converters converters;
    registerElementwiseConverters(converters);
    registerIndexingConverters(converters);
    registerMoveConverters(converters);
    registerReduceConverters(converters);
    registerResizeConverters(converters);
    registerSequenceConverters(converters);
    registerShapeOpConverters(converters);
    return converters;
  }();
  return kConverters;
}

} // namespace opforge::npu::importer
