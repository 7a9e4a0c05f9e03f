#include "opforge/tools/compare/LayerJudge.h"

#include "opforge/tools/compare/Alignment.h"
#include "opforge/tools/compare/Patterns.h"

namespace opforge::tools {

std::string_view toString(Verdict verdict) {
  constexpr std::array kNames{"right", "inherited", "wrong", "skipped"};
  return kNames[static_cast<size_t>(verdict)];
}

const LayerResult *LayerReport::firstBad() const {
  auto first = std::ranges::find(layers, Verdict::Wrong, &LayerResult::verdict);
  return first == layers.end() ? nullptr : &*first;
}

void LayerJudge::Legacy::include(const Legacy &other) {
  share = std::max(share, other.share);
  timesTolerance = std::max(timesTolerance, other.timesTolerance);
  relativeError = std::max(relativeError, other.relativeError);
  hasFault |= other.hasFault;
  largestError = std::max(largestError, other.largestError);
  elements = std::max(elements, other.elements);
}

bool LayerJudge::Legacy::explainsSteps(const Comparison &comparison,
                                       Magnitude magnitude) const {
  constexpr double kMostOverExpected = 8;
  bool isOffByOne = comparison.largestError <= 1;
  double chance =
      relativeError * (isOffByOne ? std::max(1.0, magnitude.typical) : 1);
  double expected = chance * static_cast<double>(comparison.elements);
  return magnitude.isWholeNumbers &&
         static_cast<double>(comparison.bad) <=
             kMostOverExpected * (expected + std::sqrt(expected));
}

bool LayerJudge::Legacy::explainsByRounding(const Comparison &comparison,
                                            const TensorView &reference) const {
  // The worst element varies more than the norm does.
  constexpr double kMostGrowthOfNorm = 4;
  constexpr double kMostGrowthOfWorst = 8;
  bool creeps =
      comparison.relativeError <= kMostGrowthOfNorm * relativeError &&
      comparison.timesTolerance <= kMostGrowthOfWorst * timesTolerance;
  // A softmax or a mean magnifies the errors of a few elements.
  bool isSlight = timesTolerance > 0 && comparison.relativeError <= share &&
                  comparison.timesTolerance <= kMostGrowthOfWorst;
  // A mean may be all but 0, and its error is still that of its terms.
  bool isAveraged = 2 * comparison.elements <= elements &&
                    comparison.largestError <= largestError;
  return creeps || isSlight || isAveraged ||
         explainsSteps(comparison, Magnitude::of(reference));
}

LayerJudge::Legacy LayerJudge::legacyOf(const Layer &layer) const {
  if (!layer.reads)
    return ofAllSoFar;
  Legacy legacy;
  for (const std::string &name : *layer.reads)
    legacy.include(legacies.lookup(name));
  return legacy;
}

void LayerJudge::leave(const Layer &layer, const Legacy &legacy) {
  legacies[layer.label()] = legacy;
  ofAllSoFar.include(legacy);
  ofAllSoFar.largestError = legacy.largestError;
  ofAllSoFar.elements = legacy.elements;
}

LayerResult &LayerJudge::addResult(const Layer &layer,
                                   const std::string &name) {
  results[layer.label()] = report.layers.size();
  return report.layers.emplace_back(name, layer.op);
}

void LayerJudge::pass(const Layer &layer) { leave(layer, legacyOf(layer)); }

void LayerJudge::skip(const Layer &layer, const std::string &name,
                      const Error &error) {
  addResult(layer, name).problem = error.message;
  pass(layer);
}

Status LayerJudge::judge(const Layer &layer, const std::string &name,
                         const TensorFile &actual,
                         const LaidOutTensor &reference) {
  Result<LaidOutTensor> dumped = layOutDumped(actual, reference.origin);
  if (!dumped.ok()) {
    skip(layer, name, dumped.error());
    return {};
  }
  Legacy legacy = legacyOf(layer);
  LayerResult &result = addResult(layer, name);
  result.path = actual.path;
  if (dumped->origin.numElements().value() !=
      reference.origin.numElements().value()) {
    result.problem = fmt::format("it has the shape {}, expected {}",
                                 dumped->origin, reference.origin);
    result.verdict = legacy.hasFault ? Verdict::Inherited : Verdict::Wrong;
    legacy.hasFault = true;
    leave(layer, legacy);
    return {};
  }

  OPFORGE_ASSIGN(AlignedPair pair, AlignedPair::of(*dumped, reference));
  double ownShare =
      std::max(layerShareOf(dumped->dtype), layerShareOf(reference.dtype));
  legacy.share = std::max(legacy.share, ownShare);
  TensorView expected{{reference.dtype, reference.origin}, pair.reference.data};
  // Integers are exact, whatever they are made from.
  Tolerance tolerance =
      given ? *given
            : Tolerance::forLayer(ownShare > 0 ? legacy.share : 0, expected);
  OPFORGE_ASSIGN(Comparison comparison,
                 Comparison::of(pair.actual, pair.reference, tolerance));
  if (comparison.bad == 0) {
    result.verdict = Verdict::Right;
    legacy.hasFault = false;
  } else if (legacy.hasFault ||
             (!given && legacy.explainsByRounding(comparison, expected))) {
    result.verdict = Verdict::Inherited;
  } else {
    result.verdict = Verdict::Wrong;
    legacy.hasFault = true;
    OPFORGE_ASSIGN(comparison.pattern,
                   findPattern(comparison, pair.actual, pair.reference));
  }
  if (!legacy.hasFault)
    legacy.include({0, comparison.timesTolerance, comparison.relativeError});
  legacy.largestError = legacy.hasFault ? 0 : comparison.largestError;
  legacy.elements = comparison.elements;
  result.comparison = std::move(comparison);
  leave(layer, legacy);
  return {};
}

Status LayerJudge::settle(const Layer &layer, const LaidOutTensor &actual,
                          const LaidOutTensor &expected) {
  auto found = results.find(layer.label());
  if (found == results.end())
    return {};
  LayerResult &result = report.layers[found->second];
  double share = result.comparison ? result.comparison->tolerance.rtol
                                   : layerShareOf(actual.dtype);
  Tolerance tolerance =
      given ? *given
            : Tolerance::forLayer(
                  share, {{expected.dtype, expected.origin}, expected.data});
  OPFORGE_ASSIGN(Comparison own,
                 Comparison::explained(actual, expected, tolerance));
  // It agrees with the reference, so its inputs were not as they are dumped.
  if (result.verdict == Verdict::Right && own.bad > 0)
    return {};
  if (own.bad > 0)
    result.verdict = Verdict::Wrong;
  else if (result.verdict == Verdict::Wrong)
    result.verdict = Verdict::Inherited;
  if (result.verdict != Verdict::Wrong && result.comparison)
    result.comparison->pattern.reset();
  result.givenOwnInputs = std::move(own);
  return {};
}

} // namespace opforge::tools
