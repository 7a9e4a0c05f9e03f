#include "opforge/ops/import/onnx/Converters.h"

namespace opforge::npu::importer {

const Converters &getConverters() {
  static const Converters kConverters = [] {
    Converters converters;
#define OPFORGE_FAMILY(Name)                                                   \
  void register##Name##Converters(Converters &);                               \
  register##Name##Converters(converters);
#include "OnnxFamilies.inc"
    return converters;
  }();
  return kConverters;
}

} // namespace opforge::npu::importer
