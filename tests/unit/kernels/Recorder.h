// Checks that a fused launch gives the bits that its steps give one after
// another.

#ifndef OPFORGE_TESTS_UNIT_KERNELS_RECORDER_H
#define OPFORGE_TESTS_UNIT_KERNELS_RECORDER_H

#include "opforge/kernels/launch/Fusion.h"
#include "opforge/tiling/common/PlanCheck.h"

#include "kernels/Outputs.h"

#include <cmath>
#include <set>

namespace opforge::test {

/// Which of two NaNs an operation passes on is the compiler's choice.
inline HostTensor withOneNaN(HostTensor tensor) {
  for (int64_t index = 0; tensor.desc.dtype == F32 && index < tensor.size();
       ++index)
    if (std::isnan(
            std::bit_cast<float>(static_cast<uint32_t>(tensor.get(index)))))
      tensor.set(index, std::bit_cast<uint32_t>(NAN));
  return tensor;
}

/// Runs each step as it is added, and later all of them at once.
class Recorder {
public:
  explicit Recorder(HostTensor first)
      : inputs{first}, results{std::move(first)} {}

  const HostTensor &last() const { return results.back(); }
  const std::string &describe() const { return text; }

  /// An operand: a new input, or the result so many back.
  using Operand = std::variant<HostTensor, size_t>;
  static constexpr size_t kLast = 0;

  void add(const char *op, const std::vector<Operand> &operands,
           const Attributes &attributes = {}) {
    std::vector<HostTensor> given;
    Ints &sources = sourcesBySteps.emplace_back();
    for (const Operand &operand : operands) {
      if (const auto *input = std::get_if<HostTensor>(&operand)) {
        sources.push_back(std::ssize(inputs));
        given.push_back(inputs.emplace_back(*input));
      } else {
        size_t index = results.size() - 1 - std::get<size_t>(operand);
        sources.push_back(-static_cast<int64_t>(index));
        given.push_back(results[index]);
      }
    }
    FusedStep &step =
        steps.emplace_back(FusedStep{op, attributes, {}, {}, "here"});
    for (HostTensor &result : runAll(op, given, attributes)) {
      result.desc.values.reset();
      step.results.push_back({result.desc});
      results.push_back(std::move(result));
    }
    text += fmt::format("{} {} of {} -> {}\n", op, toString(attributes),
                        given.front().desc, last().desc);
  }

  /// Makes the result so many back an output. The last always is.
  void keep(size_t back) { kept.insert(results.size() - 1 - back); }

  /// Returns the engine.
  std::string expectFusesAlike(const Target &target, int threads = 1) {
    keep(kLast);
    size_t number = 1;
    for (size_t step = 0; step < steps.size(); ++step) {
      for (FusedStep::Value &result : steps[step].results)
        if (auto found = kept.find(number++); found != kept.end())
          result.output = std::distance(kept.begin(), found);
      steps[step].inputs.clear();
      for (int64_t source : sourcesBySteps[step])
        steps[step].inputs.push_back(source >= 0 ? source
                                                 : inputs.size() - source - 1);
    }
    auto def = *fuseOperators(builtins(), inputs.size(), steps);
    std::vector<TensorDesc> descs;
    for (const HostTensor &input : inputs)
      readValues(descs.emplace_back(input.desc), input.bytes.data());
    Result<PreparedOp> fused = PreparedOp::prepare({*def, descs, {}}, target);
    EXPECT_EQ(errorOf(fused), "no error") << text;
    if (!fused.ok())
      return "";
    const Plan &plan = fused->getPlan();
    if (plan.loops.find<StridedMap>() && storageBits(last().desc.dtype) >= 8)
      EXPECT_EQ(errorOf(checkCoverage(plan, {last().size()})), "no error")
          << text;
    auto isSame = [&](const HostTensor &found, const HostTensor &expected) {
      return plan.loops.find<StridedMap>()
                 ? sameBits(found, expected)
                 : sameBits(withOneNaN(found), withOneNaN(expected));
    };
    if (kept.size() == 1)
      EXPECT_TRUE(isSame(run(*fused, inputs, threads), last())) << text;
    auto expected = kept.begin();
    for (const HostTensor &output : runAll(*def, inputs, {}, target, threads))
      EXPECT_TRUE(isSame(output, results[*expected++])) << text;
    return std::string(plan.engine());
  }

private:
  std::vector<HostTensor> inputs;
  std::vector<HostTensor> results;
  std::vector<FusedStep> steps;
  /// An input's number, or minus that of a result.
  std::vector<Ints> sourcesBySteps;
  std::set<size_t> kept;
  std::string text;
};

constexpr size_t kLast = Recorder::kLast;

} // namespace opforge::test

#endif // OPFORGE_TESTS_UNIT_KERNELS_RECORDER_H
