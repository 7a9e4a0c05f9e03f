#include "opforge/kernels/nn/OneDnn.h"

#include "opforge/kernels/elementwise/F32Conversion.h"
#include "opforge/kernels/launch/PreparedOp.h"
#include "opforge/kernels/launch/Workspace.h"
#include "opforge/kernels/move/Rows.h"
#include "opforge/kernels/nn/OpenMp.h"
#include "opforge/kernels/runtime/Buffer.h"
#include "opforge/kernels/simd/Unaligned.h"
#include "opforge/registry/Log.h"
#include "opforge/tiling/common/Host.h"
#include "opforge/tiling/maps/LayoutMap.h"

#include <mutex>

namespace opforge {
namespace {

using dnnl::memory;

const dnnl::engine &cpu() {
  // Never destroyed, since a kernel may outlive any static object.
  static const auto *engine = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *engine;
}

/// Hands out consecutive parts of a workspace, each on a cache line.
class Arena {
public:
  explicit Arena(std::byte *base) : next(alignToLine(base)) {}

  static int64_t room(int64_t bytes) { return alignUp(bytes, kLineBytes); }
  std::byte *take(int64_t bytes) {
    return std::exchange(next, next + room(bytes));
  }

private:
  std::byte *next;
};

/// The buffers of the source, the weights, the bias and the result.
using Buffers = std::array<std::byte *, 4>;
constexpr size_t kBias = 2;
constexpr size_t kResult = 3;

std::array<const DnnOperand *, 4> operandsOf(const DnnProblem &problem) {
  return {&problem.source, &problem.weights, &problem.bias, &problem.result};
}

/// Whether the CPU multiplies bf16, and the operands can be shown as they are.
bool mayStayBf16(const DnnProblem &problem) {
  using enum dnnl::cpu_isa;
  dnnl::cpu_isa isa = dnnl::get_effective_cpu_isa();
  return problem.dtype == DType::BF16 && problem.cut &&
         !problem.source.blocked && !problem.weights.blocked &&
         (isa == avx512_core_bf16 || isa == avx512_core_amx);
}

bool isBf16(const memory::desc &layout) {
  return layout.data_type() == memory::data_type::bf16;
}

/// A part's primitive, with the reorders around it.
class Pipeline {
public:
  explicit Pipeline(const DnnPart &part) {
    // oneDNN fixes the number of threads when it makes a primitive.
    WithoutOpenMpThreads alone;
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    dnnl::primitive_desc chosen = part.choose(part, attributes, cpu());
    std::array views{&part.source, &part.weights, &part.bias, &part.result};
    isReference = std::string_view(chosen.impl_info_str()).find("ref") !=
                  std::string_view::npos;
    primitive = dnnl::primitive(chosen);
    scratchpad = chosen.scratchpad_desc();
    for (size_t index = 0; index < ports.size(); ++index) {
      Port &port = ports[index];
      port.stored = views[index]->layout;
      port.offsetBytes =
          views[index]->offset * (isBf16(port.stored) ? 2 : kFloatBytes);
      port.wanted =
          chosen.query_md(dnnl::query::exec_arg_md, kArguments[index]);
      if (port.stored.is_zero() || port.stored == port.wanted)
        continue;
      dnnl::reorder::primitive_desc reorder(
          cpu(), index == kResult ? port.wanted : port.stored, cpu(),
          index == kResult ? port.stored : port.wanted, attributes);
      port.reorder = dnnl::reorder(reorder);
      if (reorder.scratchpad_desc().get_size() > scratchpad.get_size())
        scratchpad = reorder.scratchpad_desc();
      bytes += Arena::room(port.wanted.get_size());
    }
    bytes += Arena::room(scratchpad.get_size());
    if (isLogging(LogLevel::Debug))
      log(LogLevel::Debug,
          fmt::format("oneDNN runs {}, with {} bytes of workspace",
                      chosen.impl_info_str(), bytes));
  }

  int64_t workspaceBytes() const { return bytes; }
  /// Whether oneDNN has only its plain loops for it.
  bool isReference;

  void run(const Buffers &buffers, Arena arena) const {
    WithoutOpenMpThreads alone;
    dnnl::stream stream(cpu());
    memory scratch(scratchpad, cpu(), arena.take(scratchpad.get_size()));
    auto reorder = [&](const Port &port, const memory &from, const memory &to) {
      port.reorder.execute(stream, {{DNNL_ARG_FROM, from},
                                    {DNNL_ARG_TO, to},
                                    {DNNL_ARG_SCRATCHPAD, scratch}});
    };
    std::unordered_map<int, memory> arguments{{DNNL_ARG_SCRATCHPAD, scratch}};
    std::array<memory, 4> stored;
    for (size_t index = 0; index < ports.size(); ++index) {
      const Port &port = ports[index];
      if (port.stored.is_zero())
        continue;
      stored[index] =
          memory(port.stored, cpu(), buffers[index] + port.offsetBytes);
      memory &used = arguments[kArguments[index]];
      used = port.reorder ? memory(port.wanted, cpu(),
                                   arena.take(port.wanted.get_size()))
                          : stored[index];
      if (port.reorder && index != kResult)
        reorder(port, stored[index], used);
    }
    primitive.execute(stream, arguments);
    if (ports[kResult].reorder)
      reorder(ports[kResult], arguments[DNNL_ARG_DST], stored[kResult]);
    stream.wait();
  }

private:
  static constexpr std::array kArguments{DNNL_ARG_SRC, DNNL_ARG_WEIGHTS,
                                         DNNL_ARG_BIAS, DNNL_ARG_DST};

  struct Port {
    memory::desc stored;
    int64_t offsetBytes = 0;
    memory::desc wanted;
    /// Null if the two are the same.
    dnnl::primitive reorder;
  };

  dnnl::primitive primitive;
  std::array<Port, 4> ports;
  memory::desc scratchpad;
  int64_t bytes = 0;
};

/// All parts of a problem, each with a workspace of its own.
class Pipelines {
public:
  Pipelines(const DnnProblem &problem, int threads) : threads(threads) {
    if (!problem.cut)
      return;
    DnnPart whole{{problem.source.layout},
                  {problem.weights.layout},
                  {problem.bias.layout},
                  {problem.result.layout}};
    for (const DnnPart &part : problem.cut(whole, threads))
      starts.push_back(starts.back() +
                       parts.emplace_back(part).workspaceBytes());
  }

  int64_t workspaceBytes() const { return starts.back(); }
  bool hasReference() const {
    return std::ranges::any_of(parts, &Pipeline::isReference);
  }

  void run(const Buffers &buffers, Arena arena) const {
    std::byte *workspace = arena.take(workspaceBytes());
    parallelFor(std::ssize(parts), threads, [&](int64_t begin, int64_t end) {
      for (int64_t part = begin; part < end; ++part)
        parts[part].run(buffers, Arena(workspace + starts[part]));
    });
  }

private:
  int threads;
  std::vector<Pipeline> parts;
  /// Where each part's workspace starts, and the last one's ends.
  Ints starts{0};
};

/// By operand: between its blocked tensor and the plain copy, in f32.
using Relayouts = std::array<std::optional<PreparedOp>, 4>;

Result<Relayouts> prepareRelayouts(const DnnProblem &problem) {
  Relayouts relayouts;
  for (size_t index = 0; index < relayouts.size(); ++index) {
    const DnnOperand &operand = *operandsOf(problem)[index];
    if (!operand.blocked)
      continue;
    Layout from = operand.blocked->blocking->layout;
    Layout to{from.origin};
    if (index == kResult)
      std::swap(from, to);
    OPFORGE_ASSIGN(StridedMap map,
                   makeLayoutMap(DType::F32, operand.blocked->shape, from, to));
    OPFORGE_ASSIGN(relayouts[index],
                   PreparedOp::prepareMove(std::move(map), {DType::F32, {}},
                                           Target::host()));
  }
  return relayouts;
}

/// oneDNN computes the lanes too, and a NaN times their zero weights is a NaN.
void clearLanes(const memory::desc &layout, std::byte *data) {
  const dnnl_memory_desc_t &desc = layout.data;
  if (desc.ndims < 2 || desc.dims[1] == desc.padded_dims[1])
    return;
  const dnnl_blocking_desc_t &blocks = desc.format_desc.blocking;
  int64_t lanes = blocks.inner_blks[0];
  int64_t used = desc.dims[1] % lanes;
  for (int64_t image = 1; image <= desc.dims[0]; ++image) {
    float *end = reinterpret_cast<float *>(data) + image * blocks.strides[0];
    for (float *pixel = end - blocks.strides[1]; pixel < end; pixel += lanes)
      std::fill(pixel + used, pixel + lanes, 0.0F);
  }
}

class DnnKernel : public Kernel, public SizesOwnWorkspace {
public:
  DnnKernel(const Plan &plan, DnnProblem described, Relayouts relayouts)
      : Kernel(plan), problem(std::move(described)),
        relayouts(std::move(relayouts)) {
    auto threads = static_cast<int>(std::clamp<int64_t>(
        plan.bytesMoved() / kMinBytesPerThread, 1, defaultThreadCount()));
    reserved = bytesFor(pipelinesFor(threads), {});
  }

  bool isTuned() const { return !byThreads.begin()->second.hasReference(); }

  int64_t workspaceBytes() const override { return reserved; }

  Status run(const KernelArgs &args) const override {
    // oneDNN takes its inputs as mutable too.
    Buffers given{};
    for (size_t input = 0; input < args.inputs.size(); ++input)
      given[input] = const_cast<std::byte *>(args.inputs[input]);
    given[kResult] = args.outputs[0];

    const Pipelines &pipelines = pipelinesFor(std::max(args.threads, 1));
    // Only for a misaligned buffer, or an unforeseen number of threads.
    Buffer larger;
    if (int64_t bytes = bytesFor(pipelines, given);
        bytes > getPlan().workspaceBytes) {
      OPFORGE_ASSIGN(larger, Buffer::allocate(bytes));
    }
    Arena arena(larger.data() ? larger.data() : args.workspace);

    Buffers floats = given;
    for (size_t index = 0; index < floats.size(); ++index) {
      if (!needsCopy(index, given[index]))
        continue;
      const DnnOperand &operand = *operandsOf(problem)[index];
      int64_t elements = operand.storedElements();
      floats[index] = arena.take(elements * kFloatBytes);
      if (isBf16(operand.layout))
        std::copy_n(given[index], 2 * elements, floats[index]);
      else if (index != kResult)
        widen.run(floats[index], given[index], elements, args.threads);
    }
    OPFORGE_TRY(compute(pipelines, floats, arena, args.threads));
    if (needsCopy(kResult, given[kResult]))
      narrow.run(given[kResult], floats[kResult],
                 problem.result.storedElements(), args.threads);
    return {};
  }

private:
  Status compute(const Pipelines &pipelines, const Buffers &floats, Arena arena,
                 int threads) const {
    auto relayout = [&](size_t index, const Buffers &from, const Buffers &to) {
      return relayouts[index]
                 ? relayouts[index]->run(
                       {{&from[index], 1}, {&to[index], 1}, nullptr, threads})
                 : Status();
    };
    Buffers seen = floats;
    for (size_t index = 0; index < seen.size(); ++index) {
      if (relayouts[index])
        seen[index] =
            arena.take(operandsOf(problem)[index]->elements * kFloatBytes);
      if (index != kResult)
        OPFORGE_TRY(relayout(index, floats, seen));
    }
    if (!problem.cut || problem.leavesResultsOut)
      fillWithBias(seen);
    pipelines.run(seen, arena);
    clearLanes(problem.result.layout, seen[kResult]);
    return relayout(kResult, seen, floats);
  }

  const Pipelines &pipelinesFor(int threads) const {
    std::scoped_lock lock(mutex);
    return byThreads.try_emplace(threads, problem, threads).first->second;
  }

  bool needsCopy(size_t index, const std::byte *buffer) const {
    bool isShown = problem.dtype == DType::F32 ||
                   isBf16(operandsOf(problem)[index]->layout);
    return !isShown || reinterpret_cast<uintptr_t>(buffer) %
                               storageBytes(problem.dtype, 1) !=
                           0;
  }

  int64_t bytesFor(const Pipelines &pipelines, const Buffers &buffers) const {
    int64_t bytes = kLineBytes + pipelines.workspaceBytes();
    for (size_t index = 0; index < buffers.size(); ++index) {
      const DnnOperand &operand = *operandsOf(problem)[index];
      if (needsCopy(index, buffers[index]))
        bytes += Arena::room(operand.storedElements() * kFloatBytes);
      if (operand.blocked)
        bytes += Arena::room(operand.elements * kFloatBytes);
    }
    return bytes;
  }

  void fillWithBias(const Buffers &floats) const {
    auto *result = reinterpret_cast<float *>(floats[kResult]);
    const auto *bias = reinterpret_cast<const float *>(floats[kBias]);
    int64_t channels = problem.bias.elements;
    for (int64_t run = 0; run * problem.biasRun < problem.result.elements;
         ++run)
      std::fill_n(result + run * problem.biasRun, problem.biasRun,
                  channels == 0 ? 0.0F : bias[run % channels]);
  }

  DnnProblem problem;
  Relayouts relayouts;
  F32Conversion widen = F32Conversion::toF32(problem.dtype);
  F32Conversion narrow = F32Conversion::fromF32(problem.dtype);
  int64_t reserved = 0;
  mutable std::mutex mutex;
  mutable std::map<int, Pipelines> byThreads;
};

/// For an empty result, or a problem that was refused.
class IdleKernel : public Kernel {
public:
  IdleKernel(const Plan &plan, Status status)
      : Kernel(plan), status(std::move(status)) {}
  Status run(const KernelArgs &) const override { return status; }

private:
  Status status;
};

Result<std::unique_ptr<DnnKernel>> prepareKernel(const Plan &plan,
                                                 const DnnProblem &problem) {
  OPFORGE_ASSIGN(Relayouts relayouts, prepareRelayouts(problem));
  return std::make_unique<DnnKernel>(plan, problem, std::move(relayouts));
}

/// The sums and the bias stay f32.
DnnProblem withBf16Operands(DnnProblem problem) {
  for (DnnOperand *operand : {&problem.source, &problem.weights})
    operand->layout.data.data_type = dnnl_bf16;
  return problem;
}

} // namespace

DnnOperand DnnOperand::strided(const Ints &sizes, const Ints &strides,
                               int64_t elements) {
  if (product(sizes) == 0)
    return {elements};
  return {elements, {sizes, memory::data_type::f32, strides}};
}

DnnOperand DnnOperand::storedAs(const TensorDesc &tensor) const {
  return {elements, layout,
          tensor.blocking ? std::optional(tensor) : std::nullopt};
}

std::unique_ptr<Kernel>
makeDnnKernel(const Plan &plan, Result<DnnProblem> (*describe)(const Plan &)) {
  if (plan.grids.empty())
    return std::make_unique<IdleKernel>(plan, Status());
  try {
    Result<DnnProblem> problem = describe(plan);
    if (!problem.ok())
      return std::make_unique<IdleKernel>(plan, problem.error());
    if (mayStayBf16(*problem))
      if (auto kernel = prepareKernel(plan, withBf16Operands(*problem));
          kernel.ok() && (*kernel)->isTuned())
        return *std::move(kernel);
    Result<std::unique_ptr<DnnKernel>> kernel = prepareKernel(plan, *problem);
    if (!kernel.ok())
      return std::make_unique<IdleKernel>(plan, kernel.error());
    return *std::move(kernel);
  } catch (const dnnl::error &error) {
    return std::make_unique<IdleKernel>(
        plan, makeError("oneDNN refuses it: {}", error.what()));
  }
}

} // namespace opforge
