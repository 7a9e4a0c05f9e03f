// Runs kernels on tensors that tests can build and compare.

#ifndef OPFORGE_TESTS_UNIT_KERNELS_HARNESS_H
#define OPFORGE_TESTS_UNIT_KERNELS_HARNESS_H

#include "opforge/kernels/launch/PreparedOp.h"

#include "Support.h"

namespace opforge::test {

struct HostTensor {
  TensorDesc desc;
  /// Exactly as long as the tensor, so that a sanitizer sees any access past
  /// it.
  std::vector<std::byte> bytes;

  static HostTensor zeros(DType dtype, const Ints &sizes);
  static HostTensor of(DType dtype, const Ints &sizes,
                       const std::vector<double> &values);
  static HostTensor indices(const Ints &values, DType dtype = I64);
  /// Any bits at all, NaNs included.
  static HostTensor randomBits(DType dtype, const Ints &sizes, Random &random);
  /// Finite values whose sums round, and integers whose sums wrap.
  static HostTensor randomValues(DType dtype, const Ints &sizes,
                                 Random &random);

  int64_t size() const { return desc.numStored(); }
  uint64_t get(int64_t index) const {
    return loadElement(bytes.data(), index, desc.dtype);
  }
  void set(int64_t index, uint64_t bits) {
    storeElement(bytes.data(), index, desc.dtype, bits);
  }
  std::vector<double> values() const;
};

/// Where an output starts within a cache line. Buffers need no alignment.
enum class Start : uint8_t { OnALine = 0, Odd = 19 };

/// Runs into a buffer full of junk, and checks that nothing around it changes.
HostTensor run(const PreparedOp &op, const std::vector<HostTensor> &inputs,
               int threads = 1, Start start = Start::Odd);
HostTensor run(const char *op, const std::vector<HostTensor> &inputs,
               const Attributes &attributes = {},
               const Target &target = Target::host(), int threads = 1,
               Start start = Start::Odd);

/// Gives the kernel all `threads`, however little work there is.
HostTensor runOnEveryThread(const char *op,
                            const std::vector<HostTensor> &inputs,
                            const Attributes &attributes, int threads);

testing::AssertionResult sameBits(const HostTensor &actual,
                                  const HostTensor &expected);

/// A sum as the operators define it, one term at a time.
class NaiveSum {
public:
  explicit NaiveSum(DType dtype, float zero = 0)
      : dtype(dtype), wide(zero), parts{zero, zero} {}
  /// Starts from -0, which leaves any first term as it is.
  static NaiveSum fromFirstTerm(DType dtype) { return NaiveSum(dtype, -0.0F); }

  void add(uint64_t bits, DType termType);
  uint64_t bits() const;

private:
  DType dtype;
  uint64_t integer = 0;
  double wide;
  std::array<float, 2> parts;
};

/// The input element that a position of the padded tensor reads, straight from
/// the definition. Nothing for fill.
std::optional<int64_t> padSource(const PadCase &pad, const Ints &position);

/// A test that runs once for each instruction set that is compiled in and that
/// this CPU has.
class SimdTest : public testing::TestWithParam<int64_t> {
public:
  static std::vector<int64_t> targets();
  static std::string nameOf(const testing::TestParamInfo<int64_t> &info);

protected:
  void SetUp() override;
  void TearDown() override;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define OPFORGE_FOR_EACH_SIMD_TARGET(Suite)                                    \
  using Suite = SimdTest;                                                      \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(SimdTest::targets()),    \
                           SimdTest::nameOf)

// NOLINTEND(bugprone-macro-parentheses)

} // namespace opforge::test

#endif // OPFORGE_TESTS_UNIT_KERNELS_HARNESS_H
