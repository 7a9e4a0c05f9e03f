// The converters from ONNX's operators. Each Name.cpp in converters/, or in
// microsoft/ for onnxruntime's, defines `void registerNameConverters(Converters
// &)`, and the build finds it.

#ifndef OPFORGE_OPS_IMPORT_ONNX_CONVERTERS_H
#define OPFORGE_OPS_IMPORT_ONNX_CONVERTERS_H

#include "opforge/ops/import/onnx/Node.h"

namespace opforge::npu::importer {

/// All of them.
const Converters &getConverters();

/// The first result of ONNX's operator `type` on these inputs. It reads the
/// node's attributes.
inline Tensor convertAs(Node &node, const char *type,
                        std::vector<Tensor> inputs) {
  return node.delegate(getConverters().at(type), type, std::move(inputs))
      .front();
}

/// For an operator whose inputs are those of ours, and that has no attributes.
inline Converter sameAs(const char *name, const Attributes &attributes = {}) {
  return [=](Node &node) {
    return node.give(node.op(name, node.inputs(), attributes));
  };
}

/// An attribute of ONNX's operator, its default, and our name for it.
struct Forwarded {
  const char *name;
  /// Its type is the one that the attribute must have.
  std::variant<bool, int, float, std::string> absent;
  const char *ours = name;
};

/// For an operator whose inputs and attributes are those of ours.
Converter forwarding(const char *name, std::vector<Forwarded> forwarded);

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_CONVERTERS_H
