#include "kernels/Harness.h"

#include "opforge/kernels/launch/Engines.h"
#include "opforge/kernels/move/Rows.h"
#include "opforge/kernels/simd/SimdTargets.h"

#include <hwy/targets.h>

#include <bit>
#include <cmath>

namespace opforge::test {

HostTensor HostTensor::zeros(DType dtype, const Ints &sizes) {
  return {tensor(dtype, sizes),
          std::vector<std::byte>(storageBytes(dtype, product(sizes)))};
}

HostTensor HostTensor::of(DType dtype, const Ints &sizes,
                          const std::vector<double> &values) {
  HostTensor result = zeros(dtype, sizes);
  for (int64_t index = 0; index < result.size(); ++index)
    result.set(index, *encodeScalar(values.at(index), dtype));
  return result;
}

HostTensor HostTensor::indices(const Ints &values, DType dtype) {
  return of(dtype, {std::ssize(values)}, {values.begin(), values.end()});
}

HostTensor HostTensor::randomBits(DType dtype, const Ints &sizes,
                                  Random &random) {
  HostTensor result = zeros(dtype, sizes);
  for (int64_t index = 0, count = result.size(); index < count; ++index)
    result.set(index, dtype == I1 ? uint64_t{random.oneIn(9)} : random.bits());
  return result;
}

HostTensor HostTensor::randomValues(DType dtype, const Ints &sizes,
                                    Random &random) {
  HostTensor result = randomBits(dtype, sizes, random);
  if (kindOf(dtype) != DTypeKind::Float && dtype != ComplexF32)
    return result;
  std::vector<uint64_t> pool{*encodeScalar(-0.0, dtype)};
  while (pool.size() < 97)
    pool.push_back(*encodeScalar(
        static_cast<double>(random.between(-99999, 99999)) / 9973, dtype));
  for (int64_t index = 0, count = result.size(); index < count; ++index)
    result.set(index, random.pick(pool) |
                          (dtype == ComplexF32 ? random.pick(pool) << 32 : 0));
  return result;
}

std::vector<double> HostTensor::values() const {
  std::vector<double> result(size());
  for (int64_t index = 0; index < std::ssize(result); ++index)
    result[index] = toDouble(decodeScalar(get(index), desc.dtype));
  return result;
}

HostTensor run(const PreparedOp &op, const std::vector<HostTensor> &inputs,
               int threads, Start start) {
  constexpr std::byte kJunk{0xA5};
  const TensorDesc &desc = op.getOutputs().front();
  std::vector<std::byte> output(desc.numBytes() + 4 * kLineBytes, kJunk);
  std::byte *first = output.data() + kLineBytes + static_cast<int>(start) +
                     -reinterpret_cast<uintptr_t>(output.data()) % kLineBytes;
  std::byte *last = first + desc.numBytes();
  std::vector<std::byte> workspace(op.getPlan().workspaceBytes, kJunk);
  std::vector<const std::byte *> pointers;
  pointers.reserve(inputs.size());
  for (const HostTensor &input : inputs)
    pointers.push_back(input.bytes.data());
  EXPECT_EQ(
      errorOf(op.run({pointers, std::array{first}, workspace.data(), threads})),
      "no error");
  EXPECT_EQ(std::count(output.data(), first, kJunk) +
                std::count(last, output.data() + output.size(), kJunk),
            4 * kLineBytes)
      << "wrote outside the output";
  return {desc, {first, last}};
}

HostTensor run(const char *op, const std::vector<HostTensor> &inputs,
               const Attributes &attributes, const Target &target, int threads,
               Start start) {
  std::vector<TensorDesc> descs;
  for (const HostTensor &input : inputs)
    readValues(descs.emplace_back(input.desc), input.bytes.data());
  Result<PreparedOp> prepared =
      PreparedOp::prepare({*builtins().find(op), descs, attributes}, target);
  EXPECT_TRUE(prepared.ok()) << errorOf(prepared);
  return run(*prepared, inputs, threads, start);
}

HostTensor runOnEveryThread(const char *op,
                            const std::vector<HostTensor> &inputs,
                            const Attributes &attributes, int threads) {
  std::vector<TensorDesc> descs;
  std::vector<const std::byte *> pointers;
  for (const HostTensor &input : inputs) {
    descs.push_back(input.desc);
    pointers.push_back(input.bytes.data());
  }
  const OpDef &def = *builtins().find(op);
  PreparedOp prepared =
      *PreparedOp::prepare({def, descs, attributes}, Target::host());
  const TensorDesc &desc = prepared.getOutputs().front();
  HostTensor result{desc, std::vector(desc.numBytes(), std::byte{0xFF})};
  std::vector<std::byte> workspace(prepared.getPlan().workspaceBytes);
  std::unique_ptr<Kernel> kernel =
      findKernelFactory(prepared.getPlan().loops)(prepared.getPlan());
  EXPECT_EQ(errorOf(kernel->run({pointers, std::array{result.bytes.data()},
                                 workspace.data(), threads})),
            "no error");
  return result;
}

testing::AssertionResult sameBits(const HostTensor &actual,
                                  const HostTensor &expected) {
  // Inference may also know the values, which the bytes below speak for.
  auto typeOf = [](TensorDesc desc) {
    desc.values.reset();
    return toString(desc);
  };
  if (typeOf(actual.desc) != typeOf(expected.desc))
    return testing::AssertionFailure()
           << fmt::format("got {}, expected {}", actual.desc, expected.desc);
  if (actual.bytes == expected.bytes)
    return testing::AssertionSuccess();
  for (int64_t index = 0, count = actual.size(); index < count; ++index)
    if (actual.get(index) != expected.get(index))
      return testing::AssertionFailure() << fmt::format(
                 "element {} of {} is {:#x}, expected {:#x}", index,
                 actual.desc, actual.get(index), expected.get(index));
  return testing::AssertionFailure()
         << "the unused half of the last byte differs";
}

void NaiveSum::add(uint64_t bits, DType termType) {
  integer = dtype == I1 ? integer | bits : integer + bits;
  double term = toDouble(decodeScalar(bits, termType));
  wide += term;
  parts[0] += static_cast<float>(term);
  parts[1] += std::bit_cast<float>(static_cast<uint32_t>(bits >> 32));
}

uint64_t NaiveSum::bits() const {
  if (dtype == F64)
    return std::bit_cast<uint64_t>(wide);
  if (dtype == ComplexF32)
    return std::bit_cast<uint64_t>(parts);
  return kindOf(dtype) == DTypeKind::Float
             ? *encodeScalar(double{parts[0]}, dtype)
             : integer;
}

std::optional<int64_t> padSource(const PadCase &pad, const Ints &position) {
  int64_t source = 0;
  for (size_t axis = 0; axis < position.size(); ++axis) {
    int64_t n = pad.sizes[axis];
    int64_t j = position[axis] - pad.pads[2 * axis];
    if (j < 0 || j >= n) {
      if (pad.mode == "constant")
        return std::nullopt;
      if (pad.mode == "edge")
        j = std::clamp<int64_t>(j, 0, n - 1);
      else if (pad.mode == "circular")
        j = (j + n) % n;
      else if (pad.mode == "reflect")
        j = j < 0 ? -j : 2 * n - 2 - j;
      else
        j = j < 0 ? -j - 1 : 2 * n - 1 - j;
    }
    source = source * n + j;
  }
  return source;
}

std::vector<int64_t> SimdTest::targets() {
  std::vector<int64_t> list;
  for (int64_t rest = HWY_TARGETS & (hwy::SupportedTargets() | HWY_EMU128);
       rest != 0; rest &= rest - 1)
    list.push_back(rest & -rest);
  return list;
}

std::string SimdTest::nameOf(const testing::TestParamInfo<int64_t> &info) {
  return hwy::TargetName(info.param);
}

/// Higher bits are lesser targets, for the loops that lack this one.
void SimdTest::SetUp() {
  hwy::SetSupportedTargetsForTest(HWY_TARGETS & -GetParam());
}

void SimdTest::TearDown() { hwy::SetSupportedTargetsForTest(0); }

} // namespace opforge::test
