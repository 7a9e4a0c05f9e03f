// Times each case of cases.json beside a plain copy of the same traffic: a
// memcpy of half the bytes that the case reads and writes, on one thread and on
// all. Format conversions are also timed beside oneDNN's reorder. The variable
// OPFORGE_CASES names another file of cases.

#include "opforge/kernels/Builtins.h"
#include "opforge/kernels/launch/PreparedOp.h"
#include "opforge/kernels/runtime/Buffer.h"

#include "Reorder.h"

#include <benchmark/benchmark.h>
#include <nlohmann/json.hpp>

#include <cstring>
#include <fstream>

using namespace opforge;
using Json = nlohmann::json;

namespace {

Attributes readAttributes(const Json &object) {
  Attributes attributes;
  for (const auto &[name, value] : object.items()) {
    if (value.is_string())
      attributes.set(name, value.get<std::string>());
    else if (value.is_array())
      attributes.set(name, value.get<Ints>());
    else
      attributes.set(name, Scalar(value.get<int64_t>()));
  }
  return attributes;
}

struct Case {
  std::vector<TensorDesc> inputs;
  PreparedOp op;
  std::optional<Conversion> conversion;

  /// A move reads only what it needs, as a slice shows.
  int64_t traffic() const {
    int64_t read = 0;
    for (const TensorDesc &input : inputs)
      read += input.values ? 0 : input.numBytes();
    int64_t written = op.getOutputs().front().numBytes();
    bool isSlice = op.getPlan().loops.find<StridedMap>() && !conversion;
    return written + (isSlice ? std::min(read, written) : read);
  }
};

Result<Case> prepareCase(const Registry &registry, const Json &spec) {
  std::vector<TensorDesc> inputs{
      {parseDType(spec["dtype"].get<std::string>()).value(),
       Shape::fromSizes(spec["shape"].get<Ints>())}};
  for (const Ints &sizes : spec.value("more_shapes", std::vector<Ints>()))
    inputs.push_back({inputs.front().dtype, Shape::fromSizes(sizes)});
  for (const Ints &list : spec.value("lists", std::vector<Ints>()))
    inputs.push_back({DType::I64,
                      {std::ssize(list)},
                      std::vector<Dim>(list.begin(), list.end())});
  OPFORGE_ASSIGN(const OpDef *def,
                 registry.lookup(spec["op"].get<std::string>()));
  Target host = Target::host();
  host.cores = defaultThreadCount();
  Attributes attributes = readAttributes(spec["attrs"]);
  OpContext use(*def, inputs, attributes);
  OPFORGE_ASSIGN(PreparedOp op, PreparedOp::prepare(use, host));
  return Case{inputs, std::move(op),
              def->getName() == "TransData" ? *readConversion(use)
                                            : std::nullopt};
}

/// With every page mapped, and bytes that are ordinary numbers in every type.
Buffer touchedBuffer(int64_t bytes) {
  Buffer buffer = *Buffer::allocate(bytes);
  std::memset(buffer.data(), 0x3C, bytes);
  return buffer;
}

void timeKernel(benchmark::State &state, const Case *test) {
  std::vector<Buffer> buffers;
  auto allocate = [&](int64_t bytes) {
    return buffers.emplace_back(touchedBuffer(std::max<int64_t>(bytes, 1)))
        .data();
  };
  std::vector<const std::byte *> inputs;
  inputs.reserve(test->inputs.size());
  for (const TensorDesc &input : test->inputs)
    inputs.push_back(allocate(input.numBytes()));
  std::array outputs{allocate(test->op.getOutputs().front().numBytes())};
  KernelArgs args{inputs, outputs, allocate(test->op.getPlan().workspaceBytes),
                  defaultThreadCount()};
  for ([[maybe_unused]] auto iteration : state)
    std::ignore = test->op.run(args);
  state.SetBytesProcessed(state.iterations() * test->traffic());
}

void timeReorder(benchmark::State &state, const Case *test, size_t variant) {
  const TensorDesc &x = test->inputs.front();
  Buffer input = touchedBuffer(x.numBytes());
  // Small differences between bytes show a wrong order, and still make ordinary
  // numbers.
  for (int64_t index = 0; index < input.size(); ++index)
    input.data()[index] ^= static_cast<std::byte>(index % 251 % 8);
  Buffer output = touchedBuffer(test->op.getOutputs().front().numBytes());
  Buffer expected = touchedBuffer(output.size());
  std::ignore = test->op.run({std::array<const std::byte *, 1>{input.data()},
                              std::array{expected.data()}});
  ReorderCall reorder = makeReorder(test->conversion.value(), x.dtype, variant,
                                    input.data(), output.data());
  reorder();
  if (std::memcmp(output.data(), expected.data(), output.size()) != 0)
    return state.SkipWithError("oneDNN and opforge disagree");
  for ([[maybe_unused]] auto iteration : state)
    reorder();
  state.SetBytesProcessed(state.iterations() * test->traffic());
}

void timeCopy(benchmark::State &state, const Case *test, int threads) {
  int64_t bytes = test->traffic() / 2;
  Buffer from = touchedBuffer(bytes);
  Buffer to = touchedBuffer(bytes);
  for ([[maybe_unused]] auto iteration : state) {
    parallelFor(bytes, threads, [&](int64_t begin, int64_t end) {
      std::memcpy(to.data() + begin, from.data() + begin, end - begin);
    });
    benchmark::ClobberMemory();
  }
  state.SetBytesProcessed(state.iterations() * 2 * bytes);
}

} // namespace

int main(int argc, char **argv) try {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv))
    return 1;
  Registry registry;
  registerBuiltinOps(registry);
  std::map<std::string, Case> cases;
  const char *given = std::getenv("OPFORGE_CASES");
  for (const Json &spec :
       Json::parse(std::ifstream(given ? given : OPFORGE_CASES))) {
    std::string name = spec["name"];
    Result<Case> prepared = prepareCase(registry, spec);
    if (!prepared.ok()) {
      fmt::print(stderr, "error: {}: {}\n", name, prepared.error().message);
      return 1;
    }
    const Case *test = &cases.emplace(name, *std::move(prepared)).first->second;
    benchmark::RegisterBenchmark((name + "/opforge").c_str(), timeKernel, test)
        ->UseRealTime();
    benchmark::RegisterBenchmark((name + "/copy_serial").c_str(), timeCopy,
                                 test, 1)
        ->UseRealTime();
    benchmark::RegisterBenchmark((name + "/copy_parallel").c_str(), timeCopy,
                                 test, defaultThreadCount())
        ->UseRealTime();
    for (size_t variant = 0; test->conversion && variant < kReorderVariants;
         ++variant)
      benchmark::RegisterBenchmark(
          fmt::format("{}/onednn_{}", name, variant).c_str(), timeReorder, test,
          variant)
          ->UseRealTime();
  }
  benchmark::RunSpecifiedBenchmarks();
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
