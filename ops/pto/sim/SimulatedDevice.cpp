#include "opforge/ops/pto/sim/SimulatedDevice.h"

#include "opforge/ops/pto/ir/ChipRules.h"
#include "opforge/registry/Math.h"

#include <mlir/Parser/Parser.h>

using namespace mlir;

namespace opforge::pto {
namespace {

/// New memory holds junk, so that a read of what was never copied shows.
const char *allocateJunk(void * /*stream*/, int64_t bytes, void **memory) {
  constexpr int64_t kAlignment = 64;
  *memory = std::aligned_alloc(kAlignment, alignUp(bytes, kAlignment));
  if (!*memory)
    return "out of memory";
  std::memset(*memory, 0xFF, bytes);
  return nullptr;
}

const char *copyBytes(void * /*stream*/, void *to, const void *from,
                      int64_t bytes) {
  std::memcpy(to, from, bytes);
  return nullptr;
}

/// A stream of `opforge_simulated_device`, which reads its kernels from text.
struct ParsedKernels {
  Target target;
  MLIRContext context{MLIRContext::Threading::DISABLED};
  OwningOpRef<ModuleOp> module;
  std::optional<SimulatedDevice> device;

  bool parse(const char *programs) {
    context.loadDialect<PtoDialect>();
    module = parseSourceString<ModuleOp>(programs, &context);
    if (!module)
      return false;
    auto kernels = llvm::to_vector(module->getOps<func::FuncOp>());
    for (func::FuncOp kernel : kernels)
      if (!isKernel(kernel) || failed(checkChipRules(kernel, target)))
        return false;
    device.emplace(kernels, target);
    return true;
  }
};

} // namespace

SimulatedDevice::SimulatedDevice(ArrayRef<func::FuncOp> kernels,
                                 const Target &target, Listener listener,
                                 bool traces)
    : kernels(kernels), listener(std::move(listener)), traces(traces) {
  simulators.reserve(kernels.size());
  for (func::FuncOp kernel : kernels)
    simulators.emplace_back(kernel, target);
}

const char *SimulatedDevice::launch(const OpforgeKernelCall &call) {
  if (call.kernel < 0 || call.kernel >= std::ssize(kernels) ||
      std::cmp_not_equal(call.argument_count,
                         kernels[call.kernel].getNumArguments()))
    return "it has no such kernel";
  Invocation bound{.cores = call.cores};
  for (auto [index, type] :
       llvm::enumerate(kernels[call.kernel].getArgumentTypes()))
    bound.arguments.push_back(
        {static_cast<std::byte *>(call.arguments[index]),
         call.bytes[index] * 8 /
             cast<MemRefType>(type).getElementTypeBitWidth()});
  std::vector<TraceEvent> trace;
  FailureOr<Outcome> outcome =
      simulators[call.kernel].run(bound, traces ? &trace : nullptr);
  if (failed(outcome))
    return "its tile program is invalid";
  if (outcome->trapped)
    return "it trapped";
  if (listener)
    listener(call, *std::move(outcome), std::move(trace));
  return nullptr;
}

OpforgeDevice SimulatedDevice::getFunctions() {
  return {.open = [](void *data, void **stream) -> const char * {
            *stream = data;
            return nullptr;
          },
          .close = [](void *) {},
          .allocate = allocateJunk,
          .release = [](void *, void *memory) { std::free(memory); },
          .upload = copyBytes,
          .download = copyBytes,
          .launch =
              [](void *stream, const OpforgeKernelCall *call) {
                return static_cast<SimulatedDevice *>(stream)->launch(*call);
              },
          .data = this};
}

} // namespace opforge::pto

OpforgeDevice opforge_simulated_device(const char *const *texts) {
  using namespace opforge;
  using pto::ParsedKernels;
  OpforgeDevice functions = pto::SimulatedDevice({}, {}).getFunctions();
  functions.data = static_cast<void *>(const_cast<char **>(texts));
  functions.open = [](void *data, void **stream) -> const char * {
    const auto *given = static_cast<const char *const *>(data);
    Result<Target> target = Target::parse(given[1]);
    if (!target.ok())
      return "its target is invalid";
    auto parsed = std::make_unique<ParsedKernels>(*std::move(target));
    if (!parsed->parse(given[0]))
      return "its tile programs are invalid";
    *stream = parsed.release();
    return nullptr;
  };
  functions.close = [](void *stream) {
    delete static_cast<ParsedKernels *>(stream);
  };
  functions.launch = [](void *stream, const OpforgeKernelCall *call) {
    return static_cast<ParsedKernels *>(stream)->device->launch(*call);
  };
  return functions;
}
