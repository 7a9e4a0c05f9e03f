// Running a shape rule: the one path shared by the verifier, the passes and the
// runtime.

#ifndef OPFORGE_INFERSHAPE_INFER_H
#define OPFORGE_INFERSHAPE_INFER_H

#include "opforge/registry/Log.h"
#include "opforge/registry/OpContext.h"

namespace opforge {

/// The outputs of `op`, as far as its inputs decide them. Checks that depend on
/// something unknown pass for now, and run again when more is known. The inputs
/// and the outcome are logged at `level`.
Result<std::vector<TensorDesc>> inferShapes(const OpContext &op,
                                            LogLevel level = LogLevel::Debug);

/// What a shape rule reads and writes.
class InferContext : public OpContext {
public:
  /// Fails with the message if `condition` is refuted.
  template <typename... Args>
  Status require(Condition condition, fmt::format_string<Args...> format,
                 Args &&...args) const {
    if (condition.isRefuted())
      return makeError(format, std::forward<Args>(args)...);
    return {};
  }

  /// Requires shape [] or [1].
  Status requireScalar(size_t input) const;

  /// Appends the next output.
  void addOutput(DType dtype, Shape shape) {
    outputs.push_back({dtype, std::move(shape)});
  }
  void addOutput(TensorDesc tensor) { outputs.push_back(std::move(tensor)); }

private:
  explicit InferContext(const OpContext &op) : OpContext(op) {}
  Status run();
  friend Result<std::vector<TensorDesc>> inferShapes(const OpContext &op,
                                                     LogLevel level);

  std::vector<TensorDesc> outputs;
};

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_INFER_H
