#include "opforge/kernels/device/ChipProgram.h"
#include "opforge/kernels/runtime/Executor.h"

#include "kernels/Harness.h"

namespace opforge::test {
namespace {

/// Its one kernel adds f32. Its addresses are numbers that the host cannot
/// read.
struct CountingDevice {
  struct Counts {
    int allocations = 0;
    int uploads = 0;
    int downloads = 0;
    int launches = 0;
    bool operator==(const Counts &) const = default;
  };

  static CountingDevice &of(void *stream) {
    return *static_cast<CountingDevice *>(stream);
  }

  std::byte *find(const void *address) {
    auto number = std::bit_cast<uintptr_t>(address);
    return &memory.at(number >> 32).at(number & UINT32_MAX);
  }

  void add(const OpforgeKernelCall &call) {
    auto floats = [&](int index) {
      return reinterpret_cast<float *>(find(call.arguments[index]));
    };
    for (int64_t at = 0; at < call.bytes[2] / 4; ++at)
      floats(2)[at] = floats(0)[at] + floats(1)[at];
  }

  OpforgeDevice functions() {
    return {
        .open =
            [](void *data, void **stream) {
              *stream = data;
              return of(data).problem;
            },
        .close = [](void *stream) { EXPECT_TRUE(of(stream).memory.empty()); },
        .allocate =
            [](void *stream, int64_t bytes, void **address) {
              CountingDevice &self = of(stream);
              ++self.counts.allocations;
              self.memory[++self.last].resize(bytes);
              *address = std::bit_cast<void *>(self.last << 32);
              return static_cast<const char *>(nullptr);
            },
        .release =
            [](void *stream, void *address) {
              of(stream).memory.erase(std::bit_cast<uintptr_t>(address) >> 32);
            },
        .upload =
            [](void *stream, void *to, const void *from, int64_t bytes) {
              ++of(stream).counts.uploads;
              std::memcpy(of(stream).find(to), from, bytes);
              return of(stream).problem;
            },
        .download =
            [](void *stream, void *to, const void *from, int64_t bytes) {
              ++of(stream).counts.downloads;
              std::memcpy(to, of(stream).find(from), bytes);
              return of(stream).problem;
            },
        .launch =
            [](void *stream, const OpforgeKernelCall *call) {
              ++of(stream).counts.launches;
              of(stream).add(*call);
              return of(stream).problem;
            },
        .data = this};
  }

  std::map<uintptr_t, std::vector<std::byte>> memory;
  uintptr_t last = 0;
  Counts counts;
  const char *problem = nullptr;
};

/// With s = float(shape(other)) + 10: y = -(x + x + s) + (x + x). The host
/// negates, and makes the shape. The device adds, for an x of one element.
class ChipRunnerTest : public testing::Test {
protected:
  ChipRunnerTest() {
    ChipProgram::Launch add{ChipProgram::Calls{{{0, 1, {0, 1, 2}}}}};
    chip.launches = {{}, {}, add, add, add, {}, add};
    executor.setHostObserver(
        [&](size_t launch, const std::string &) { onHost.push_back(launch); });
  }

  /// The counts are then of this call alone.
  Result<double> call(double value, int64_t rows = 1) {
    device.counts = {};
    onHost.clear();
    HostTensor x = HostTensor::of(F32, {1}, {value});
    HostTensor other = HostTensor::of(F32, {rows}, std::vector<double>(rows));
    OPFORGE_TRY(
        executor.run(std::array{TensorView{x.desc, x.bytes.data()},
                                TensorView{other.desc, other.bytes.data()}}));
    float result = 0;
    std::memcpy(&result, executor.result(0).data, sizeof result);
    return result;
  }

  HostTensor ten = HostTensor::of(F32, {1}, {10});
  Program::Slot number{tensor(F32, {1})};
  Program program{.slots = {number,
                            {tensor(F32, {-1})},
                            {ten.desc, ten.bytes.data()},
                            {tensor(I32, {1})},
                            number,
                            number,
                            number,
                            number,
                            number,
                            number},
                  .launches = {{"Shape", {{"dtype", I32}}, {1}, {3}},
                               {"Cast", {{"dst_type", F32}}, {3}, {4}, {3}},
                               {"Add", {}, {4, 2}, {5}, {4}},
                               {"Add", {}, {0, 0}, {6}, {}, "graph.mlir:5:3"},
                               {"Add", {}, {6, 5}, {7}, {5}},
                               {"Neg", {}, {7}, {8}, {7}},
                               {"Add", {}, {8, 6}, {9}, {6, 8}}},
                  .arguments = {0, 1},
                  .results = {9},
                  .entry = [](OpforgeFrame *frame) {
                    for (int64_t launch = 0; launch < 7; ++launch)
                      opforge_launch(frame, launch);
                  }};
  ChipProgram chip;
  CountingDevice device;
  std::vector<size_t> onHost;
  Executor executor = *Executor::create(program, builtins(), Target::host(), 1);
};

TEST_F(ChipRunnerTest, ARepeatedCallCopiesAndComputesOnlyWhatIsNew) {
  ASSERT_EQ(errorOf(executor.useDevice(chip, device.functions())), "no error");
  EXPECT_EQ(*call(3), -11);
  EXPECT_EQ(device.counts.launches, 4);
  for (double x : {4, 5, 6}) {
    EXPECT_EQ(*call(x), -11);
    // Up go x and the negation, and down its operand and the result.
    EXPECT_EQ(device.counts, (CountingDevice::Counts{0, 2, 2, 3}));
    EXPECT_THAT(onHost, testing::ElementsAre(5));
  }
  EXPECT_EQ(*call(3, 7), -17);
  EXPECT_EQ(device.counts.launches, 4);
  EXPECT_EQ(*call(3, 7), -17);
  EXPECT_EQ(device.counts.launches, 3);
}

TEST_F(ChipRunnerTest, ADevicesErrorNamesItsOpAndTheNextCallWorks) {
  device.problem = "it is unplugged";
  EXPECT_EQ(errorOf(executor.useDevice(chip, device.functions())),
            "the device cannot start: it is unplugged");
  device.problem = nullptr;
  ASSERT_EQ(errorOf(executor.useDevice(chip, device.functions())), "no error");
  EXPECT_EQ(*call(3), -11);
  device.problem = "it is full";
  EXPECT_EQ(errorOf(call(3)),
            "graph.mlir:5:3: Add: the device cannot take a tensor: it is full");
  device.problem = nullptr;
  EXPECT_EQ(*call(3, 2), -12);
}

} // namespace
} // namespace opforge::test
