#include "opforge/tools/compare/Patterns.h"

namespace opforge::tools {
namespace {

Ints sampleBadElements(const Comparison &comparison) {
  constexpr int64_t kSamples = 256;
  // An odd step does not keep to one lane or one column.
  int64_t step = comparison.bad / kSamples | 1;
  Ints samples;
  for (int64_t index = 0, seen = 0; index < comparison.elements; ++index)
    if (comparison.isBad[index] && seen++ % step == 0)
      samples.push_back(index);
  return samples;
}

/// Whether `holds(actual, reference)` at nine samples in ten.
bool holdsMostly(const Evidence &evidence,
                 llvm::function_ref<bool(double, double)> holds) {
  int64_t count = llvm::count_if(evidence.samples, [&](int64_t index) {
    return holds(realAt(evidence.actual, index),
                 realAt(evidence.reference, index));
  });
  return 10 * count >= 9 * std::ssize(evidence.samples);
}

std::optional<Pattern> findOverflow(const Evidence &evidence) {
  constexpr double kLargestHalf = 65504;
  auto isAtLimit = [](double actual) {
    return !std::isfinite(actual) || std::abs(actual) == kLargestHalf;
  };
  if (holdsMostly(evidence, [&](double actual, double reference) {
        return isAtLimit(actual) && std::isfinite(reference) &&
               std::abs(reference) > kLargestHalf;
      }))
    return Pattern{
        "f16_overflow",
        "f16 overflow: the reference is beyond 65504 at the bad elements"};
  if (evidence.actual.desc.dtype == DType::F16 &&
      holdsMostly(evidence, [&](double actual, double reference) {
        return isAtLimit(actual) && !std::isnan(actual) &&
               std::isfinite(reference);
      }))
    return Pattern{"f16_overflow",
                   "f16 overflow on the way: the bad elements are at the limit "
                   "of f16, and the reference is not"};
  return std::nullopt;
}

std::optional<Pattern> findFactor(const Evidence &evidence) {
  constexpr size_t kLeastSamples = 4;
  if (evidence.samples.size() < kLeastSamples)
    return std::nullopt;
  int64_t largest = std::ranges::max(evidence.samples, {}, [&](int64_t index) {
    return std::abs(realAt(evidence.reference, index));
  });
  double factor =
      realAt(evidence.actual, largest) / realAt(evidence.reference, largest);
  if (!std::isfinite(factor) ||
      !holdsMostly(evidence, [&](double actual, double reference) {
        return evidence.comparison.tolerance.accepts(actual,
                                                     factor * reference);
      }))
    return std::nullopt;
  if (factor == 0)
    return Pattern{"zeros", "the bad elements are 0"};
  return Pattern{
      "scaled",
      fmt::format("the bad elements are {:.4g} times the reference", factor)};
}

} // namespace

Result<std::optional<Pattern>> findPattern(const Comparison &comparison,
                                           const LaidOutTensor &actual,
                                           const LaidOutTensor &reference) {
  if (comparison.bad == 0)
    return std::optional<Pattern>();
  OPFORGE_ASSIGN(Tensor plainActual, actual.toPlain());
  OPFORGE_ASSIGN(Tensor plainReference, reference.toPlain());
  Evidence evidence{comparison,           actual.layout,
                    comparison.axisNames, plainActual.view,
                    plainReference.view,  sampleBadElements(comparison)};
  if (size_t rank = comparison.sizes.size();
      actual.layout.origin == Format::ND && (rank == 4 || rank == 5)) {
    evidence.layout.origin = rank == 4 ? Format::NCHW : Format::NCDHW;
    evidence.axisNames = toString(evidence.layout.origin);
  }
  for (auto find : {findOverflow, findMisreading})
    if (std::optional<Pattern> pattern = find(evidence))
      return pattern;
  std::optional<Pattern> region = findRegion(evidence);
  std::optional<Pattern> factor = findFactor(evidence);
  if (region && factor)
    region->text += "; " + factor->text;
  return region ? region : factor;
}

} // namespace opforge::tools
