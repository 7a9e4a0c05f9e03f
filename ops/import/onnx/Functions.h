// The functions that a model defines for itself. Import inlines each call.

#ifndef OPFORGE_OPS_IMPORT_ONNX_FUNCTIONS_H
#define OPFORGE_OPS_IMPORT_ONNX_FUNCTIONS_H

#include "opforge/ops/import/onnx/Order.h"

#include <map>

namespace opforge::npu::importer {

/// Whether a domain is ONNX's own, which has two spellings.
inline bool isOnnxDomain(std::string_view domain) {
  return domain.empty() || domain == "ai.onnx";
}

struct Function {
  onnx::FunctionProto *proto;
  std::vector<onnx::AttributeProto> defaults;
};

class Functions {
public:
  /// Refuses recursion, and calls that nest or multiply beyond the limits.
  static Result<Functions> read(onnx::ModelProto &model);

  /// Null unless the node calls one.
  Function *find(const onnx::NodeProto &node);

private:
  struct Size {
    int64_t nodes = 0;
    int depth = 0;
  };
  /// With every call inlined. A function's size is absent while it is being
  /// measured.
  using Sizes = std::map<const Function *, std::optional<Size>>;
  Result<Size> measure(const Nodes &nodes, Sizes &sizes, int depth);
  Result<Size> measure(const Function &function, Sizes &sizes, int depth);

  /// By domain, name and overload.
  std::map<std::array<std::string, 3>, Function> functions;
};

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_FUNCTIONS_H
