// Shorthand for tests of rules, and seeded random cases.

#ifndef OPFORGE_TESTS_UNIT_SUPPORT_H
#define OPFORGE_TESTS_UNIT_SUPPORT_H

#include "opforge/registry/Registry.h"
#include "opforge/tiling/Plan.h"
#include "opforge/tiling/maps/GatherMap.h"

#include <gmock/gmock.h>

#include <random>

namespace opforge::test {

using enum DType;
using testing::HasSubstr;

const Registry &builtins();

/// -1 is an unknown dim, and {-2} an unknown rank.
TensorDesc tensor(DType dtype, const Ints &sizes);
/// A known, flat i64 tensor.
TensorDesc constant(const Ints &values);
/// The same, with elements that may be symbolic or unknown.
inline TensorDesc list(const std::vector<Dim> &values) {
  return {I64, {std::ssize(values)}, values};
}
inline TensorDesc f32(const Ints &sizes) { return tensor(F32, sizes); }
inline AttrValue number(Scalar value) { return value; }
inline AttrValue integer(int64_t value) { return number(value); }

/// The result, as in "f32[2, ?]", or the error's message.
std::string infer(const char *op, const std::vector<TensorDesc> &inputs,
                  const Attributes &attributes = {});
/// Every output, with its bound where it has one.
std::string inferAll(const char *op, const std::vector<TensorDesc> &inputs,
                     const Attributes &attributes = {});
Result<Plan> plan(const char *op, const std::vector<TensorDesc> &inputs,
                  const Attributes &attributes, const Target &target);

/// Expects that tiles fit the buffer, no core is idle, and each of the
/// `outputs` elements is written once.
void expectValidPlan(const Result<Plan> &plan, int64_t outputs,
                     const Target &target);

template <typename T>
std::string errorOf(const T &result) {
  return result.ok() ? "no error" : result.error().message;
}

class Random {
public:
  explicit Random(uint64_t seed) : engine(seed) {}

  uint64_t bits() { return engine(); }
  /// Both ends included.
  int64_t between(int64_t least, int64_t most) {
    return std::uniform_int_distribution<int64_t>(least, most)(engine);
  }
  bool oneIn(int64_t count) { return between(1, count) == 1; }
  template <typename T>
  T pick(const std::vector<T> &items) {
    return items[between(0, std::ssize(items) - 1)];
  }
  template <typename T>
  T pick(std::initializer_list<T> items) {
    return pick(std::vector<T>(items));
  }

  /// Mostly short axes, with rows around each vector width, and now and then an
  /// empty one.
  Ints shape(int64_t rank, int64_t mostElements);
  /// The host, a chip, or a made-up target whose small buffer cuts rows apart.
  Target target();

private:
  std::mt19937_64 engine;
};

/// A valid pad of either sign.
struct PadCase {
  std::string mode;
  Ints sizes;
  /// (before, after) pairs.
  Ints pads;
  Ints padded;

  static PadCase random(Random &random);
  /// Planes too large for one table, with rows of 17 to 260 elements and narrow
  /// borders.
  static PadCase bordered(Random &random);
  Attributes attributes() const { return {{"mode", mode}}; }
  std::string describe() const {
    return fmt::format("{} {} by {}", mode, sizes, pads);
  }
};

/// Calls `visit(index, position)` for each element in row-major order.
void forEachElement(const Ints &sizes,
                    const std::function<void(int64_t, const Ints &)> &visit);

} // namespace opforge::test

#endif // OPFORGE_TESTS_UNIT_SUPPORT_H
