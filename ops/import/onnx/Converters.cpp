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

Converter forwarding(const char *name, std::vector<Forwarded> forwarded) {
  return [name, forwarded = std::move(forwarded)](Node &node) {
    Attributes attributes;
    for (const auto &[theirs, absent, ours] : forwarded) {
      if (const auto *flag = std::get_if<bool>(&absent))
        attributes.set(ours, node.getBool(theirs, *flag));
      else if (const auto *integer = std::get_if<int>(&absent))
        attributes.set(ours, node.getInt(theirs, *integer));
      else if (const auto *real = std::get_if<float>(&absent))
        attributes.set(ours, node.getFloat(theirs, *real));
      else
        attributes.set(ours,
                       node.getString(theirs, std::get<std::string>(absent)));
    }
    return node.give(node.op(name, node.inputs(), attributes));
  };
}

} // namespace opforge::npu::importer
