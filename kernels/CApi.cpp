#include "opforge/kernels/CApi.h"

#include "opforge/kernels/Builtins.h"
#include "opforge/kernels/Parallel.h"
#include "opforge/kernels/runtime/CTensor.h"
#include "opforge/kernels/runtime/Library.h"
#include "opforge/registry/support/Guarded.h"
#include "opforge/registry/support/Text.h"

#include <atomic>
#include <deque>
#include <mutex>

using namespace opforge;

namespace {

/// A model and its executors share this, so that they can go in any order.
struct Loaded {
  StoredProgram stored;
  Registry registry;
};

thread_local std::string lastError;

/// Calls `body`, which returns a Status, and lets no exception out.
template <typename Body>
OpforgeStatus report(const Body &body) noexcept {
  try {
    Status status = guarded("runtime", body);
    if (status.ok())
      return OPFORGE_OK;
    lastError = status.error().message;
  } catch (...) {
    // Short enough to need no memory.
    lastError = "out of memory";
  }
  return OPFORGE_ERROR;
}

Status requireGiven(const void *pointer, std::string_view name) {
  return pointer ? Status()
                 : makeError("'{}' is null, expected a pointer", name);
}

Status requireCount(int64_t count, size_t expected, std::string_view noun) {
  return std::cmp_equal(count, expected)
             ? Status()
             : makeError("the call has {}, expected {}", countOf(count, noun),
                         expected);
}

/// The names and types of a model's inputs or of its outputs.
class Ports {
public:
  Ports(const Program &program, const std::vector<size_t> &slots,
        const std::vector<std::string> &names)
      : names(names) {
    for (size_t slot : slots)
      types.push_back(
          storage.emplace_back().assign(program.slots[slot].type, nullptr));
  }

  int64_t size() const { return std::ssize(types); }

  Status describe(int64_t index, const char **name, OpforgeTensor *type) const {
    if (index < 0 || index >= size())
      return makeError("the index is {}, expected at least 0 and below {}",
                       index, size());
    if (name)
      *name = names[index].c_str();
    if (type)
      *type = types[index];
    return {};
  }

private:
  const std::vector<std::string> &names;
  std::deque<ExportedTensor> storage;
  std::vector<OpforgeTensor> types;
};

} // namespace

struct OpforgeModel {
  explicit OpforgeModel(StoredProgram program)
      : loaded(std::make_shared<Loaded>(std::move(program))) {
    registerBuiltinOps(loaded->registry);
  }

  std::shared_ptr<Loaded> loaded;
  const StoredProgram &stored = loaded->stored;
  Ports inputs{stored.program, stored.program.arguments, stored.argumentNames};
  Ports outputs{stored.program, stored.program.results, stored.resultNames};
  /// Keeps a plugin from loading while an executor is being made.
  mutable std::mutex mutex;
};

struct OpforgeExecutor {
  Status importInputs(const OpforgeTensor *inputs, int64_t count,
                      bool needsData) {
    OPFORGE_TRY(requireCount(count, program.arguments.size(), "input"));
    if (count > 0)
      OPFORGE_TRY(requireGiven(inputs, "inputs"));
    for (int64_t index = 0; index < count; ++index) {
      Status status = importTensor(inputs[index],
                                   program.slots[program.arguments[index]].type,
                                   needsData, arguments[index]);
      if (!status.ok())
        return makeError("argument {} ('{}') {}", index,
                         loaded->stored.argumentNames[index],
                         status.error().message);
    }
    return {};
  }

  Status importBuffers(const OpforgeBuffer *buffers, int64_t count) {
    OPFORGE_TRY(requireCount(count, program.results.size(), "output"));
    destinations.clear();
    for (int64_t index = 0; buffers && index < count; ++index) {
      auto [data, bytes] = buffers[index];
      if (data && bytes < 0)
        return makeError(
            "the buffer of result {} has {} bytes, expected at least 0", index,
            bytes);
      destinations.emplace_back(static_cast<std::byte *>(data),
                                data ? bytes : 0);
    }
    return {};
  }

  /// As `report`, unless another thread is using the executor.
  template <typename Body>
  static OpforgeStatus use(OpforgeExecutor *executor, const Body &body) {
    if (!executor)
      return report([] { return requireGiven(nullptr, "executor"); });
    if (executor->isBusy.test_and_set(std::memory_order_acquire))
      return report([]() -> Status {
        return makeError(
            "the executor is in use, expected one for each thread");
      });
    OpforgeStatus status = report(body);
    executor->isBusy.clear(std::memory_order_release);
    return status;
  }

  std::shared_ptr<const Loaded> loaded;
  Executor executor;
  const Program &program = loaded->stored.program;
  std::vector<TensorView> arguments{program.arguments.size()};
  std::vector<Executor::Destination> destinations;
  std::vector<ExportedTensor> predictions{program.results.size()};
  std::vector<ExportedTensor> results{program.results.size()};
  std::atomic_flag isBusy;
};

const char *opforge_last_error() { return lastError.c_str(); }

OpforgeStatus opforge_model_open(const OpforgeLibrary *library,
                                 OpforgeModel **model) {
  return report([&]() -> Status {
    OPFORGE_TRY(requireGiven(static_cast<void *>(model), "model"));
    *model = nullptr;
    OPFORGE_TRY(requireGiven(library, "library"));
    OPFORGE_ASSIGN(StoredProgram stored, readLibrary(*library));
    *model = new OpforgeModel(std::move(stored));
    return {};
  });
}

void opforge_model_close(OpforgeModel *model) { delete model; }

OpforgeStatus opforge_model_load_plugin(OpforgeModel *model, const char *path) {
  return report([&]() -> Status {
    OPFORGE_TRY(requireGiven(model, "model"));
    OPFORGE_TRY(requireGiven(path, "path"));
    std::scoped_lock lock(model->mutex);
    if (int64_t executors = model->loaded.use_count() - 1; executors > 0)
      return makeError(
          "the model has {}, expected plugins to be loaded before any",
          countOf(executors, "executor"));
    return model->loaded->registry.loadPlugin(path);
  });
}

int64_t opforge_model_input_count(const OpforgeModel *model) {
  return model ? model->inputs.size() : int64_t{OPFORGE_UNKNOWN};
}

int64_t opforge_model_output_count(const OpforgeModel *model) {
  return model ? model->outputs.size() : int64_t{OPFORGE_UNKNOWN};
}

OpforgeStatus opforge_model_input(const OpforgeModel *model, int64_t index,
                                  const char **name, OpforgeTensor *type) {
  return report([&]() -> Status {
    OPFORGE_TRY(requireGiven(model, "model"));
    return model->inputs.describe(index, name, type);
  });
}

OpforgeStatus opforge_model_output(const OpforgeModel *model, int64_t index,
                                   const char **name, OpforgeTensor *type) {
  return report([&]() -> Status {
    OPFORGE_TRY(requireGiven(model, "model"));
    return model->outputs.describe(index, name, type);
  });
}

OpforgeStatus opforge_executor_create(const OpforgeModel *model,
                                      int64_t threads,
                                      OpforgeExecutor **executor) {
  return report([&]() -> Status {
    OPFORGE_TRY(requireGiven(static_cast<void *>(executor), "executor"));
    *executor = nullptr;
    OPFORGE_TRY(requireGiven(model, "model"));
    if (threads < 0 || threads > kMaxCores)
      return makeError("'threads' is {}, expected 0 to {}", threads, kMaxCores);
    Target host = Target::host();
    host.cores = threads > 0
                     ? threads
                     : std::min<int64_t>(defaultThreadCount(), kMaxCores);
    std::scoped_lock lock(model->mutex);
    OPFORGE_ASSIGN(Executor created,
                   Executor::create(model->stored.program,
                                    model->loaded->registry,
                                    model->stored.target.value_or(host),
                                    static_cast<int>(host.cores)));
    if (model->stored.chip)
      OPFORGE_TRY(
          created.useDevice(*model->stored.chip, *model->stored.device));
    *executor = new OpforgeExecutor{model->loaded, std::move(created)};
    return {};
  });
}

void opforge_executor_destroy(OpforgeExecutor *executor) { delete executor; }

OpforgeStatus opforge_executor_infer(OpforgeExecutor *executor,
                                     const OpforgeTensor *inputs,
                                     int64_t input_count,
                                     OpforgeTensor *outputs,
                                     int64_t output_count) {
  bool isKnown = true;
  OpforgeStatus status = OpforgeExecutor::use(executor, [&]() -> Status {
    OPFORGE_TRY(
        executor->importInputs(inputs, input_count, /*needsData=*/false));
    OPFORGE_TRY(requireCount(output_count, executor->results.size(), "output"));
    if (output_count > 0)
      OPFORGE_TRY(requireGiven(outputs, "outputs"));
    OPFORGE_ASSIGN(std::vector<TensorDesc> results,
                   executor->executor.predict(executor->arguments));
    for (int64_t index = 0; index < output_count; ++index) {
      outputs[index] =
          executor->predictions[index].assign(results[index], nullptr);
      isKnown &= results[index].shape.isStatic();
    }
    return {};
  });
  return status == OPFORGE_OK && !isKnown ? OPFORGE_DEPENDS_ON_DATA : status;
}

OpforgeStatus
opforge_executor_run(OpforgeExecutor *executor, const OpforgeTensor *inputs,
                     int64_t input_count, const OpforgeBuffer *buffers,
                     OpforgeTensor *outputs, int64_t output_count) {
  return OpforgeExecutor::use(executor, [&]() -> Status {
    OPFORGE_TRY(
        executor->importInputs(inputs, input_count, /*needsData=*/true));
    OPFORGE_TRY(executor->importBuffers(buffers, output_count));
    OPFORGE_TRY(
        executor->executor.run(executor->arguments, executor->destinations));
    for (int64_t index = 0; outputs && index < output_count; ++index) {
      const TensorView &result = executor->executor.result(index);
      outputs[index] =
          executor->results[index].assign(result.desc, result.data);
    }
    return {};
  });
}
