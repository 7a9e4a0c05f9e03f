#include "opforge/tools/compare/DumpComparison.h"

#include "opforge/registry/support/Text.h"
#include "opforge/tools/compare/Alignment.h"
#include "opforge/tools/compare/Matching.h"

using llvm::ArrayRef;

namespace opforge::tools {
namespace {

/// The layers of a graph, each with its match in a dump.
class Counterparts {
public:
  Counterparts(ArrayRef<Layer> graph, const DumpFolder &dump) {
    std::vector<bool> isMatched(dump.layers.size());
    std::vector<std::optional<size_t>> matches =
        matchLayers(graph, dump.listLayers());
    for (auto [layer, match] : llvm::zip_equal(graph, matches)) {
      if (match) {
        byLabel[layer.label()] = &dump.layers[*match];
        isMatched[*match] = true;
      } else if (layer.op != kInputOp) {
        onlyInGraph.push_back(layer.label());
      }
    }
    for (auto [layer, hasMatch] : llvm::zip_equal(dump.layers, isMatched))
      if (!hasMatch && layer.isDamaged)
        damaged.push_back(&layer);
      else if (!hasMatch && layer.op != kInputOp)
        onlyInDump.push_back(layer.label());
  }

  /// Null if it has none.
  const DumpedLayer *of(const Layer &layer) const {
    return byLabel.lookup(layer.label());
  }

  std::vector<std::string> onlyInGraph;
  std::vector<std::string> onlyInDump;
  /// Those with no match that might have had one, if they could be read.
  std::vector<const DumpedLayer *> damaged;

private:
  llvm::StringMap<const DumpedLayer *> byLabel;
};

void skipDamaged(LayerJudge &judge, const DumpedLayer &layer) {
  if (Result<TensorFile> file = layer.read(); !file.ok())
    judge.skip(layer, layer.label(), file.error());
}

/// What the reader must know, whatever the reference was.
void addNotes(LayerReport &report, ArrayRef<const DumpFolder *> folders) {
  for (const DumpFolder *folder : folders)
    if (!folder->ignored.empty())
      report.notes.push_back(fmt::format(
          "{} among CANN's dumps, such as '{}', did not count",
          countOf(folder->ignored.size(), ".npy file"), folder->ignored[0]));
  const LayerResult *first = report.firstBad();
  if (!first)
    return;
  ArrayRef<LayerResult> earlier(report.layers.data(), first);
  if (const auto *skipped =
          std::ranges::find(earlier, Verdict::Skipped, &LayerResult::verdict);
      skipped != earlier.end())
    report.notes.push_back(
        fmt::format("the fault may lie earlier, in '{}', which was skipped",
                    skipped->name));
}

Status judgeDumped(LayerJudge &judge, const Layer &layer,
                   const std::string &name, const DumpedLayer &actual,
                   const LaidOutTensor &reference) {
  Result<TensorFile> file = actual.read();
  if (file.ok())
    return judge.judge(layer, name, *file, reference);
  judge.skip(layer, name, file.error());
  return {};
}

Status judgeFiles(LayerJudge &judge, const Layer &layer,
                  const DumpedLayer &actual, const DumpedLayer &reference) {
  std::string name =
      (reference.name.empty() && !actual.name.empty() ? actual : reference)
          .label();
  Result<TensorFile> file = reference.read();
  std::optional<Shape> origin;
  if (file.ok() && file->statedLayout && !file->statedOrigin)
    if (Result<TensorFile> other = actual.read(); other.ok())
      origin = other->statedLayout ? other->statedOrigin : other->desc().shape;
  Result<LaidOutTensor> expected =
      file.ok() ? layOutDumped(*file, origin) : file.error();
  if (expected.ok())
    return judgeDumped(judge, layer, name, actual, *expected);
  judge.skip(layer, name, expected.error());
  return {};
}

/// Two of CANN's runs on other inputs differ from their first op on, through no
/// fault of it.
Status judgeFirstInputs(LayerJudge &judge, const DumpFolder &actual,
                        const DumpFolder &reference) {
  if (!actual.firstInput || !reference.firstInput ||
      actual.layers.front().label() != reference.layers.front().label())
    return {};
  Layer input{.name = actual.layers.front().node + ":input:0",
              .op = std::string(kInputOp)};
  DumpedLayer own{input, *actual.firstInput};
  DumpedLayer other{input, *reference.firstInput};
  return own.read().ok() && other.read().ok()
             ? judgeFiles(judge, input, own, other)
             : Status();
}

/// Settles a layer, and returns the dump's own values for the run to go on
/// with. Nothing if they cannot stand for the tensor.
Result<std::optional<Tensor>> settleLayer(LayerJudge &judge, const Layer &layer,
                                          const DumpedLayer &actual,
                                          const TensorView &expected,
                                          const Registry &registry) {
  Result<TensorFile> file = actual.read();
  Result<LaidOutTensor> dumped =
      file.ok() ? layOutDumped(*file, expected.desc.shape) : file.error();
  if (!dumped.ok() || dumped->origin.numElements().value() !=
                          expected.desc.shape.numElements().value())
    return std::optional<Tensor>();
  OPFORGE_ASSIGN(AlignedPair pair,
                 AlignedPair::of(*dumped, LaidOutTensor::of(expected)));
  OPFORGE_TRY(judge.settle(layer, pair.actual, pair.reference));
  Result<Tensor> own = pair.actual.conformTo(expected.desc, registry);
  return own.ok() ? std::optional(*std::move(own)) : std::nullopt;
}

} // namespace

Result<LayerReport> compareDumps(const DumpFolder &actual,
                                 const DumpFolder &reference,
                                 std::optional<Tolerance> tolerance) {
  // The one that knows more of the graph gives the order.
  bool actualLeads = actual.order > reference.order;
  const DumpFolder &leader = actualLeads ? actual : reference;
  Counterparts others(leader.listLayers(), actualLeads ? reference : actual);
  LayerJudge judge(tolerance);
  OPFORGE_TRY(judgeFirstInputs(judge, actual, reference));
  for (const DumpedLayer &layer : leader.layers) {
    if (const DumpedLayer *other = others.of(layer))
      OPFORGE_TRY(judgeFiles(judge, layer, actualLeads ? layer : *other,
                             actualLeads ? *other : layer));
    else if (layer.isDamaged)
      skipDamaged(judge, layer);
    else
      judge.pass(layer);
  }
  for (const DumpedLayer *layer : others.damaged)
    skipDamaged(judge, *layer);
  LayerReport report = std::move(judge.report);
  addNotes(report, {&actual, &reference});
  report.unmatched = {others.onlyInDump, others.onlyInGraph};
  if (actualLeads)
    std::ranges::reverse(report.unmatched);
  if (!report.firstBad() &&
      llvm::is_contained(
          llvm::map_range(report.layers, std::mem_fn(&LayerResult::verdict)),
          Verdict::Inherited))
    report.notes.emplace_back(
        "the error grows without a jump, as rounding does; a model as the "
        "reference checks each layer alone");
  if (leader.order == DumpFolder::Order::ByName)
    report.notes.emplace_back("neither folder says which layer came first, so "
                              "they are in the order of their names");
  return report;
}

Result<LayerReport> compareWithModel(const DumpFolder &actual,
                                     const LayerRunner &model,
                                     ArrayRef<TensorView> arguments,
                                     const Registry &registry,
                                     std::optional<Tolerance> tolerance) {
  // Branches and loops decide which layers there are, so only a run can tell.
  std::vector<Layer> layers = model.getInputs();
  OPFORGE_TRY(model.run(arguments, [&](const Layer &layer, TensorView &) {
    layers.push_back(layer);
    return Status();
  }));
  Counterparts dumped(layers, actual);

  LayerJudge judge(tolerance);
  auto judgeLayer = [&](const Layer &layer,
                        const TensorView &tensor) -> Status {
    if (const DumpedLayer *own = dumped.of(layer))
      return judgeDumped(judge, layer, layer.name, *own,
                         LaidOutTensor::of(tensor));
    judge.pass(layer);
    return {};
  };
  for (auto [input, argument] : llvm::zip_equal(model.getInputs(), arguments))
    OPFORGE_TRY(judgeLayer(input, argument));
  OPFORGE_TRY(model.run(arguments, judgeLayer));

  std::optional<Tensor> substitute;
  Status status = model.run(
      arguments, [&](const Layer &layer, TensorView &tensor) -> Status {
        const DumpedLayer *own = dumped.of(layer);
        if (!own)
          return {};
        OPFORGE_ASSIGN(substitute,
                       settleLayer(judge, layer, *own, tensor, registry));
        if (substitute)
          tensor.data = substitute->view.data;
        return {};
      });
  for (const DumpedLayer *layer : dumped.damaged)
    skipDamaged(judge, *layer);
  LayerReport report = std::move(judge.report);
  addNotes(report, &actual);
  report.unmatched = {dumped.onlyInDump, dumped.onlyInGraph};
  // A wrong index or size is a finding, and no failure of the comparison.
  if (!status.ok())
    report.notes.push_back("later layers were not checked against their own "
                           "inputs, on which the model fails: " +
                           status.error().message);
  return report;
}

} // namespace opforge::tools
