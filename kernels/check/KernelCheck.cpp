#include "opforge/kernels/check/KernelCheck.h"

#include "opforge/infershape/common/DataDependent.h"
#include "opforge/kernels/launch/PreparedOp.h"
#include "opforge/tiling/Tiling.h"
#include "opforge/tiling/common/PlanCheck.h"

namespace opforge {
namespace {

/// They differ in every bit, so a bit that is the same after a run over each
/// was written.
constexpr std::array kJunk{std::byte{0xA5}, std::byte{0x5A}};

/// A buffer with junk on both sides.
class Fenced {
public:
  Fenced(int64_t size, std::byte junk)
      : bytes(size + 2 * kMargin, junk), junk(junk) {}

  std::byte *data() { return bytes.data() + kMargin; }
  Bytes contents() const {
    return {bytes.begin() + kMargin, bytes.end() - kMargin};
  }
  bool isIntact() const {
    return std::count(bytes.begin(), bytes.begin() + kMargin, junk) +
               std::count(bytes.end() - kMargin, bytes.end(), junk) ==
           2 * kMargin;
  }

private:
  /// Odd, because buffers need no alignment.
  static constexpr int64_t kMargin = 16387;

  Bytes bytes;
  std::byte junk;
};

class KernelCheck {
public:
  KernelCheck(const OpContext &op, const std::vector<TensorDesc> &outputs,
              const std::vector<Bytes> &inputs)
      : op(op), outputs(outputs), inputs(inputs) {}

  Result<std::vector<Bytes>> checkOn(const Target &target) {
    OPFORGE_ASSIGN(Plan plan, planOp(op, outputs, target));
    const auto *map = plan.loops.find<StridedMap>();
    if (map) {
      Ints sizes;
      for (const TensorDesc &output : outputs)
        sizes.push_back(countElements(output, *map));
      OPFORGE_TRY(checkCoverage(plan, sizes));
    }
    OPFORGE_ASSIGN(Runs runs, runOverEachJunk(plan));
    for (size_t output = 0; output < outputs.size(); ++output)
      if (std::optional<int64_t> byte =
              firstDifference(runs[0][output], runs[1][output]))
        return makeError("byte {} of '{}' depends on what memory held before, "
                         "expected the kernel to write it from "
                         "its inputs alone",
                         *byte, nameOf(output));
    // Tiles own no outputs if they meet in a workspace, or if the data decides
    // where they write.
    if (!map && plan.workspaceBytes == 0 && !dependsOnData(outputs) &&
        plan.numTiles() > 1)
      OPFORGE_TRY(checkTilesAreDisjoint(std::move(plan)));
    return std::move(runs[0]);
  }

  Status compare(const std::vector<Bytes> &found,
                 const std::vector<Bytes> &expected,
                 const Target &reference) const {
    for (size_t output = 0; output < outputs.size(); ++output)
      if (found[output].size() != expected[output].size())
        return makeError("'{}' has {} bytes, expected {} as on {}",
                         nameOf(output), found[output].size(),
                         expected[output].size(), reference.name);
    for (size_t output = 0; output < outputs.size(); ++output)
      if (std::optional<int64_t> byte =
              firstDifference(found[output], expected[output]))
        return makeError(
            "byte {} of '{}' is {:#04x}, expected {:#04x} as on {}", *byte,
            nameOf(output), std::to_integer<int>(found[output][*byte]),
            std::to_integer<int>(expected[output][*byte]), reference.name);
    return {};
  }

  bool hasKernelFailed() const { return kernelFailed; }

private:
  using Runs = std::array<std::vector<Bytes>, kJunk.size()>;

  const std::string &nameOf(size_t output) const {
    return op.getDef().outputAt(output);
  }

  static std::optional<int64_t> firstDifference(const Bytes &a,
                                                const Bytes &b) {
    return a == b ? std::nullopt
                  : std::optional(std::ranges::mismatch(a, b).in1 - a.begin());
  }

  Result<Runs> runOverEachJunk(const Plan &plan) {
    OPFORGE_ASSIGN(PreparedOp prepared,
                   PreparedOp::fromPlan(op.getDef(), outputs, plan));
    Runs runs;
    OPFORGE_ASSIGN(runs[0], run(prepared, kJunk[0], 1));
    OPFORGE_ASSIGN(runs[1], run(prepared, kJunk[1], defaultThreadCount()));
    return runs;
  }

  Result<std::vector<Bytes>> run(const PreparedOp &prepared, std::byte junk,
                                 int threads) {
    std::vector<Fenced> sources;
    std::vector<const std::byte *> from;
    for (const Bytes &input : inputs) {
      std::ranges::copy(input, sources.emplace_back(input.size(), junk).data());
      from.push_back(sources.back().data());
    }
    std::vector<Fenced> sinks;
    std::vector<std::byte *> to;
    to.reserve(outputs.size());
    for (const TensorDesc &output : outputs)
      to.push_back(sinks.emplace_back(output.numBytes(), junk).data());
    Fenced workspace(prepared.getPlan().workspaceBytes, junk);

    Ints sizes(outputs.size());
    Status status = prepared.run({from, to, workspace.data(), threads, sizes});
    kernelFailed = !status.ok();
    OPFORGE_TRY(status);

    if (!workspace.isIntact())
      return makeError("the kernel writes outside its workspace, expected it "
                       "to keep to those {} bytes",
                       prepared.getPlan().workspaceBytes);
    for (size_t input = 0; input < inputs.size(); ++input)
      if (!sources[input].isIntact() ||
          sources[input].contents() != inputs[input])
        return makeError(
            "the kernel writes to '{}', expected it only to read its inputs",
            op.inputName(input));
    std::vector<Bytes> results;
    for (size_t output = 0; output < outputs.size(); ++output) {
      if (!sinks[output].isIntact())
        return makeError("the kernel writes outside '{}', expected it to keep "
                         "to those {} bytes",
                         nameOf(output), outputs[output].numBytes());
      TensorDesc written = outputs[output];
      settle(written, sizes[output]);
      results.emplace_back(sinks[output].contents()).resize(written.numBytes());
    }
    return results;
  }

  /// Only the kernel knows what its tiles stand for, so it is run on a few of
  /// them at a time.
  Status checkTilesAreDisjoint(Plan plan) {
    constexpr int64_t kMostGroups = 5;
    int64_t tiles = plan.numTiles();
    int64_t groups = std::min(tiles, kMostGroups);
    std::vector<std::vector<bool>> written(outputs.size());
    for (int64_t group = 0; group < groups; ++group) {
      plan.coreStarts = {tiles * group / groups, tiles * (group + 1) / groups};
      OPFORGE_ASSIGN(Runs runs, runOverEachJunk(plan));
      for (size_t output = 0; output < outputs.size(); ++output)
        OPFORGE_TRY(markWritten(output, runs[0][output], runs[1][output],
                                written[output]));
    }
    return {};
  }

  Status markWritten(size_t output, const Bytes &first, const Bytes &second,
                     std::vector<bool> &written) const {
    DType dtype = outputs[output].dtype;
    int64_t count = outputs[output].numStored();
    // Every run clears a last byte that is half used.
    if (storageBits(dtype) < 8)
      count -= count % 2;
    written.resize(count);
    for (int64_t index = 0; index < count; ++index) {
      if (loadElement(first.data(), index, dtype) !=
          loadElement(second.data(), index, dtype))
        continue;
      if (written[index])
        return makeError("element {} of '{}' is written by several tiles, "
                         "expected exactly one",
                         index, nameOf(output));
      written[index] = true;
    }
    return {};
  }

  const OpContext &op;
  const std::vector<TensorDesc> &outputs;
  const std::vector<Bytes> &inputs;
  bool kernelFailed = false;
};

} // namespace

Result<std::vector<Bytes>> checkKernel(const OpContext &op,
                                       const std::vector<TensorDesc> &outputs,
                                       const std::vector<Bytes> &inputs,
                                       std::span<const Target> targets,
                                       bool &dataIsRefused) {
  OPFORGE_ASSIGN(std::vector<TensorDesc> bounded,
                 atBounds(op.getDef(), outputs));
  KernelCheck check(op, bounded, inputs);
  std::optional<std::vector<Bytes>> reference;
  for (const Target &target : targets) {
    Result<std::vector<Bytes>> results = check.checkOn(target);
    dataIsRefused = !reference && check.hasKernelFailed();
    if (!results.ok())
      return makeError("on {}, {}", target.name, results.error().message);
    if (!reference)
      reference = *std::move(results);
    else if (Status status =
                 check.compare(*results, *reference, targets.front());
             !status.ok())
      return makeError("on {}, {}", target.name, status.error().message);
  }
  return std::move(reference).value();
}

} // namespace opforge
