// Times each case of cases.json beside a plain copy of the same traffic: a
// memcpy of half the bytes that the case reads and writes, on one thread and on
// all. Format conversions are also timed beside oneDNN's reorder.

#include "opforge/kernels/Buffer.h"
#include "opforge/kernels/Builtins.h"
#include "opforge/kernels/PreparedOp.h"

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
  TensorDesc input;
  PreparedOp op;
  std::optional<Conversion> conversion;

  int64_t traffic() const {
    return input.numBytes() + op.getOutputs().front().numBytes();
  }
};

Result<Case> prepareCase(const Registry &registry, const Json &spec) {
  std::vector<TensorDesc> inputs{
      {parseDType(spec["dtype"].get<std::string>()).value(),
       Shape::fromSizes(spec["shape"].get<Ints>())}};
  if (Ints paddings = spec.value("paddings", Ints()); !paddings.empty())
    inputs.push_back({DType::I64,
                      {std::ssize(paddings)},
                      std::vector<Dim>(paddings.begin(), paddings.end())});
  OPFORGE_ASSIGN(const OpDef *def,
                 registry.lookup(spec["op"].get<std::string>()));
  Target host = Target::host();
  host.cores = defaultThreadCount();
  Attributes attributes = readAttributes(spec["attrs"]);
  OpContext use(*def, inputs, attributes);
  OPFORGE_ASSIGN(PreparedOp op, PreparedOp::prepare(use, host));
  return Case{inputs.front(), std::move(op),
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
  Buffer input = touchedBuffer(test->input.numBytes());
  Buffer output = touchedBuffer(test->op.getOutputs().front().numBytes());
  std::array<const std::byte *, 1> inputs{input.data()};
  std::array outputs{output.data()};
  KernelArgs args{inputs, outputs, nullptr, defaultThreadCount()};
  for ([[maybe_unused]] auto iteration : state)
    std::ignore = test->op.run(args);
  state.SetBytesProcessed(state.iterations() * test->traffic());
}

void timeReorder(benchmark::State &state, const Case *test, size_t variant) {
  Buffer input = touchedBuffer(test->input.numBytes());
  // Small differences between bytes show a wrong order, and still make ordinary
  // numbers.
  for (int64_t index = 0; index < input.size(); ++index)
    input.data()[index] ^= static_cast<std::byte>(index % 251 % 8);
  Buffer output = touchedBuffer(test->op.getOutputs().front().numBytes());
  Buffer expected = touchedBuffer(output.size());
  std::ignore = test->op.run({std::array<const std::byte *, 1>{input.data()},
                              std::array{expected.data()}});
  ReorderCall reorder = makeReorder(test->conversion.value(), test->input.dtype,
                                    variant, input.data(), output.data());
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
  for (const Json &spec : Json::parse(std::ifstream(OPFORGE_CASES))) {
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
