#include "opforge/tools/compare/DumpComparison.h"

#include "opforge/tools/compare/Alignment.h"
#include "opforge/tools/compare/Matching.h"

using llvm::ArrayRef;

namespace opforge::tools {
namespace {

std::vector<Layer> layersIn(const DumpFolder &folder) {
  return {folder.layers.begin(), folder.layers.end()};
}

/// The layers of a graph, each with its match in a dump.
class Counterparts {
public:
  Counterparts(ArrayRef<Layer> graph, const DumpFolder &dump) {
    std::vector<bool> isMatched(dump.layers.size());
    std::vector<std::optional<size_t>> matches =
        matchLayers(graph, layersIn(dump));
    for (auto [layer, match] : llvm::zip_equal(graph, matches)) {
      if (match) {
        byLabel[layer.label()] = &dump.layers[*match];
        isMatched[*match] = true;
      } else if (layer.op != kInputOp) {
        onlyInGraph.push_back(layer.label());
      }
    }
    for (auto [layer, hasMatch] : llvm::zip_equal(dump.layers, isMatched))
      if (!hasMatch && layer.op != kInputOp)
        onlyInDump.push_back(layer.label());
  }

  /// Null if it has none.
  const DumpedLayer *of(const Layer &layer) const {
    return byLabel.lookup(layer.label());
  }

  std::vector<std::string> onlyInGraph;
  std::vector<std::string> onlyInDump;

private:
  llvm::StringMap<const DumpedLayer *> byLabel;
};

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
  Counterparts others(layersIn(leader), actualLeads ? reference : actual);
  LayerJudge judge(tolerance);
  for (const DumpedLayer &layer : leader.layers) {
    if (const DumpedLayer *other = others.of(layer))
      OPFORGE_TRY(judgeFiles(judge, layer, actualLeads ? layer : *other,
                             actualLeads ? *other : layer));
    else
      judge.pass(layer);
  }
  LayerReport report = std::move(judge.report);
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
  LayerReport report = std::move(judge.report);
  report.unmatched = {dumped.onlyInDump, dumped.onlyInGraph};
  // A wrong index or size is a finding, and no failure of the comparison.
  if (!status.ok())
    report.notes.push_back("later layers were not checked against their own "
                           "inputs, on which the model fails: " +
                           status.error().message);
  return report;
}

Result<std::optional<Tensor>>
findDumpedInput(const DumpFolder &dump, const LayerRunner &model, size_t index,
                const TensorDesc &type, const Registry &registry) {
  std::optional<size_t> match =
      matchLayers(model.getInputs()[index], layersIn(dump)).front();
  // Which input of which op is which of several cannot be told.
  bool takesFirstInput =
      !match && model.getInputs().size() == 1 && dump.firstInput;
  if (!match && !takesFirstInput)
    return std::optional<Tensor>();
  OPFORGE_ASSIGN(TensorFile file,
                 match ? dump.layers[*match].read()
                       : TensorFile::read(dump.firstInput.value(), std::nullopt,
                                          /*insists=*/false));
  OPFORGE_ASSIGN(LaidOutTensor tensor,
                 layOutDumped(file, type.shape.isStatic()
                                        ? std::optional(type.shape)
                                        : std::nullopt));
  if (!meet(tensor.origin, type.shape))
    return makeError("'{}' has the shape {}, expected {} for the input '{}'; "
                     "--input gives another file",
                     file.path, tensor.origin, type.shape,
                     model.getInputs()[index].name);
  TensorDesc wanted = type;
  wanted.shape = tensor.origin;
  OPFORGE_ASSIGN(Tensor input, tensor.conformTo(wanted, registry));
  return std::optional(std::move(input));
}

} // namespace opforge::tools
