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
  /// Fails with the message if `condition` is refuted. If it is open, symbolic
  /// inference takes it as a fact from here on.
  template <typename... Args>
  Status require(const Condition &condition, fmt::format_string<Args...> format,
                 Args &&...args) const {
    if (!condition.isRefuted() && !condition.isSymbolic())
      return {};
    return learn(condition, format, fmt::make_format_args(args...));
  }

  /// The same for a condition between input dims, whose origins an error points
  /// out.
  template <typename... Args>
  Status require(std::initializer_list<InputAxis> dims,
                 const Condition &condition, fmt::format_string<Args...> format,
                 Args &&...args) const {
    Status status = require(condition, format, std::forward<Args>(args)...);
    return status.ok() ? status : Error{status.error().message, dims};
  }

  /// Whether the rule may go on as if `condition` held, although the op does
  /// not need it to. If so, and it is open, the compiled code checks it on
  /// entry, and refuses other inputs with `reason`.
  static bool assume(const Condition &condition, std::string_view reason);

  /// The elements of any small integer input, as far as they are known. They
  /// may only go into an output's `values`, never into a shape.
  std::optional<std::vector<Dim>> carriedValues(size_t index) const {
    return input(index).values;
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
  static Status learn(const Condition &condition, fmt::string_view format,
                      fmt::format_args args);
  friend Result<std::vector<TensorDesc>> inferShapes(const OpContext &op,
                                                     LogLevel level);

  std::vector<TensorDesc> outputs;
};

} // namespace opforge

#endif // OPFORGE_INFERSHAPE_INFER_H
