// Times a tiny pad through the C API, beside the same pad as a plain loop.

#include "dynamic.h"
#include "fixed.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>

namespace {

constexpr int64_t kLeastSide = 4;
/// Large enough for every shape that the cases use.
using Matrix = std::array<float, 256>;

struct Case {
  const OpforgeLibrary *(*library)();
  /// How many shapes take turns. An executor keeps the plans of 16.
  int64_t shapes = 1;
  bool infersFirst = false;
};

void timeCall(benchmark::State &state, Case test) {
  OpforgeModel *model = nullptr;
  OpforgeExecutor *executor = nullptr;
  if (opforge_model_open(test.library(), &model) != OPFORGE_OK ||
      opforge_executor_create(model, 0, &executor) != OPFORGE_OK)
    return state.SkipWithError(opforge_last_error());
  Matrix x{};
  Matrix y{};
  std::array<int64_t, 2> shape{};
  std::array<int64_t, 2> padsShape{2, 2};
  std::array<int64_t, 4> pads{1, 1, 1, 1};
  std::array inputs{
      OpforgeTensor{OPFORGE_F32, 2, shape.data(), x.data(), sizeof(x)},
      OpforgeTensor{OPFORGE_I64, 2, padsShape.data(), pads.data(),
                    sizeof(pads)}};
  int64_t count = opforge_model_input_count(model);
  OpforgeBuffer buffer{y.data(), sizeof(y)};
  OpforgeTensor output;
  int64_t turn = 0;
  for ([[maybe_unused]] auto iteration : state) {
    shape = {kLeastSide + turn / 8, kLeastSide + turn % 8};
    turn = turn + 1 < test.shapes ? turn + 1 : 0;
    if ((test.infersFirst &&
         opforge_executor_infer(executor, inputs.data(), count, &output, 1) !=
             OPFORGE_OK) ||
        opforge_executor_run(executor, inputs.data(), count, &buffer, &output,
                             1) != OPFORGE_OK) {
      state.SkipWithError(opforge_last_error());
      break;
    }
  }
  opforge_executor_destroy(executor);
  opforge_model_close(model);
}

void timePlainLoop(benchmark::State &state) {
  Matrix x{};
  Matrix y{};
  int64_t side = kLeastSide;
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(side);
    benchmark::DoNotOptimize(x.data());
    std::fill_n(y.begin(), (side + 2) * (side + 2), 0.0F);
    for (int64_t row = 0; row < side; ++row)
      std::copy_n(&x[row * side], side, &y[(row + 1) * (side + 2) + 1]);
    benchmark::DoNotOptimize(y.data());
    benchmark::ClobberMemory();
  }
}

} // namespace

BENCHMARK(timePlainLoop);
BENCHMARK_CAPTURE(timeCall, static_shape, {fixed_library});
BENCHMARK_CAPTURE(timeCall, dynamic_shape, {dynamic_library});
BENCHMARK_CAPTURE(timeCall, dynamic_after_infer,
                  Case{dynamic_library, 1, true});
BENCHMARK_CAPTURE(timeCall, eight_shapes_in_turn, Case{dynamic_library, 8});
BENCHMARK_CAPTURE(timeCall, planned_on_every_call, Case{dynamic_library, 32});
