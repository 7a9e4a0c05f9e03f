// Tells the layers of a dump that are wrong from those that only inherit an
// error.

#ifndef OPFORGE_TOOLS_COMPARE_LAYERJUDGE_H
#define OPFORGE_TOOLS_COMPARE_LAYERJUDGE_H

#include "opforge/tools/compare/Comparison.h"
#include "opforge/tools/io/DumpFolder.h"

namespace opforge::tools {

enum class Verdict : uint8_t { Right, Inherited, Wrong, Skipped };
std::string_view toString(Verdict verdict);

struct LayerResult {
  /// The comparison that shows what the layer itself did, if there is one.
  const Comparison *evidence() const {
    const std::optional<Comparison> &best =
        givenOwnInputs ? givenOwnInputs : comparison;
    return best ? &*best : nullptr;
  }

  std::string name;
  std::string op;
  std::string path;
  Verdict verdict = Verdict::Skipped;
  /// Why it has no comparison.
  std::string problem;
  std::optional<Comparison> comparison;
  /// With what the model makes of the dump's own earlier layers.
  std::optional<Comparison> givenOwnInputs;
};

struct LayerReport {
  /// Null if no layer is wrong.
  const LayerResult *firstBad() const;

  /// In the graph's order.
  std::vector<LayerResult> layers;
  /// The layers of the dump, and of the reference, that the other lacks.
  std::array<std::vector<std::string>, 2> unmatched;
  std::vector<std::string> notes;
};

/// It is told of every layer of the graph, in order.
class LayerJudge {
public:
  /// Without a tolerance, each layer gets one that suits it.
  explicit LayerJudge(std::optional<Tolerance> tolerance) : given(tolerance) {}

  /// For a layer that one side lacks.
  void pass(const Layer &layer);
  /// For one that cannot be read.
  void skip(const Layer &layer, const std::string &name, const Error &error);
  /// From the reference alone, a layer that differs is taken to inherit that
  /// from any layer before it that is wrong.
  Status judge(const Layer &layer, const std::string &name,
               const TensorFile &actual, const LaidOutTensor &reference);

  /// Settles a layer that was judged, by what it should be given its own
  /// inputs. Both tensors have one origin.
  Status settle(const Layer &layer, const LaidOutTensor &actual,
                const LaidOutTensor &expected);

  LayerReport report;

private:
  /// What a layer hands down to those that read it.
  struct Legacy {
    void include(const Legacy &other);
    /// Rounding adds up from layer to layer, and may creep past any tolerance.
    /// A fault is a jump.
    bool explainsByRounding(const Comparison &comparison,
                            const TensorView &reference) const;
    /// A floor, a quantization or an index turns the least error into a whole
    /// step, for the few elements that lie at one.
    bool explainsSteps(const Comparison &comparison, Magnitude magnitude) const;

    /// `layerShareOf` the coarsest type on the way.
    double share = 0;
    /// The largest of the comparisons on the way, but for those of faults.
    double timesTolerance = 0;
    double relativeError = 0;
    bool hasFault = false;
    /// These two are of the last layers alone.
    double largestError = 0;
    int64_t elements = 0;
  };

  Legacy legacyOf(const Layer &layer) const;
  void leave(const Layer &layer, const Legacy &legacy);
  LayerResult &addResult(const Layer &layer, const std::string &name);

  std::optional<Tolerance> given;
  /// These two are by label.
  llvm::StringMap<Legacy> legacies;
  llvm::StringMap<size_t> results;
  /// For a layer that does not say what it reads.
  Legacy ofAllSoFar;
};

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_COMPARE_LAYERJUDGE_H
