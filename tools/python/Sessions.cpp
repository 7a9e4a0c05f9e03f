// A `Session` over the bytes of one file.

#include "opforge/ops/Session.h"
#include "opforge/tools/io/Tensor.h"
#include "opforge/tools/python/Bindings.h"
#include "opforge/tools/report/PlanPage.h"
#include "opforge/tools/report/PlanTables.h"
#include "opforge/tools/report/ShapeTables.h"

namespace opforge::python {
namespace {

using Strings = std::vector<std::string>;

/// Python's strings must be UTF-8, and a model's names need not be.
std::string printed(llvm::function_ref<void(llvm::raw_ostream &)> print) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  print(stream);
  return llvm::json::fixUTF8(text);
}

Strings asUtf8(const Strings &names) {
  Strings fixed;
  llvm::transform(names, std::back_inserter(fixed), llvm::json::fixUTF8);
  return fixed;
}

/// For a terminal, for a notebook, and as JSON.
Strings render(const tools::Document &document, const llvm::json::Value &json) {
  return {
      printed([&](llvm::raw_ostream &stream) { document.print(stream); }),
      printed([&](llvm::raw_ostream &stream) { document.printHtml(stream); }),
      printed([&](llvm::raw_ostream &stream) { stream << json; })};
}

Precision toPrecision(const std::string &name) {
  constexpr auto kPrecisions =
      std::to_array<std::pair<std::string_view, Precision>>(
          {{"f32", Precision::F32},
           {"f16", Precision::F16},
           {"bf16", Precision::BF16}});
  for (auto [known, precision] : kPrecisions)
    if (known == name)
      return precision;
  throw Failure(
      makeError(R"(precision is {:?}, expected "f32", "f16" or "bf16")", name));
}

Strings listUnknownResults(const npu::importer::Model &model) {
  Strings names;
  for (const npu::importer::ModelTensor &tensor : model.tensors) {
    mlir::Operation *op = tensor.value.getDefiningOp();
    if (tensor.graph != "" || !op)
      continue;
    auto reason =
        op->getAttrOfType<mlir::StringAttr>(npu::importer::kReasonAttr);
    if (reason && !reason.empty())
      names.push_back(tensor.name);
  }
  return names;
}

/// One thread at a time may use it.
class FileSession {
public:
  FileSession(const nb::bytes &givenPath, nb::bytes givenContents,
              const std::string &entry, const Strings &dims,
              const Strings &keptInputs, const Strings &plugins,
              const std::vector<RuleSpec> &rules)
      : contents(std::move(givenContents)),
        source{{givenPath.c_str(), givenPath.size()},
               std::string_view(contents.c_str(), contents.size())} {
    GilRelease release;
    for (const std::string &plugin : plugins)
      check(session.loadPlugin(plugin));
    for (const RuleSpec &rule : rules)
      check(defineRule(session.getRegistry(), rule));
    check(
        session.load(source.path, {entry, dims, keptInputs, source.contents}));
  }

  Strings getInputNames() const { return asUtf8(session.getInputNames()); }
  Strings getOutputNames() const { return asUtf8(session.getOutputNames()); }
  Strings getInputTypes() const {
    Strings names;
    for (const TensorDesc &type : session.getInputTypes())
      names.emplace_back(toString(type.dtype));
    return names;
  }
  std::string takeWarnings() {
    return llvm::json::fixUTF8(session.takeWarnings());
  }

  Strings shapes() {
    auto [graph, inferred] = infer();
    return render(tools::describeShapes(graph->getEntry(), *inferred),
                  tools::shapesToJson(graph->getEntry(), *inferred));
  }

  Strings why(const std::string &name) {
    auto [graph, inferred] = infer();
    auto tensor =
        std::ranges::find(inferred->tensors, name, &driver::NamedTensor::name);
    if (tensor == inferred->tensors.end())
      throw Failure(makeError(
          "got the name '{}', expected a tensor that shapes() lists", name));
    auto explanation = tools::ShapeExplanation::of(*tensor, *inferred->entry);
    return render(explanation.document, explanation.json);
  }

  /// The last string is the page.
  Strings plan(const std::string &targetName, const std::string &precision,
               bool fuses) {
    Target target = unwrap(Target::load(targetName));
    npu::Optimizations optimizations{.fuses = fuses,
                                     .precision = toPrecision(precision)};
    std::unique_ptr<driver::Graph> graph = unwrap(session.takeGraph());
    driver::PlanReport report =
        unwrap(driver::PlanReport::of(*graph, target, optimizations));
    Strings texts = render(tools::describePlan(report, target),
                           tools::planToJson(report, target));
    texts.push_back(printed([&](llvm::raw_ostream &stream) {
      tools::printPlanPage(stream, source.path, graph->getEntry(), report,
                           target);
    }));
    return texts;
  }

  /// The model with its shapes as `value_info`, and the main graph's tensors
  /// that come from operators with no rule.
  std::pair<nb::bytes, Strings> annotate() {
    std::string annotated;
    Strings unknown = withoutGil([&] {
      auto [graph, inferred] = infer();
      const npu::importer::Model *model = graph->getModel();
      if (!model)
        throw Failure(
            makeError("got '{}', expected an ONNX model", source.path));
      llvm::raw_string_ostream stream(annotated);
      unwrap(npu::importer::annotateModel(
                 source, driver::listAnnotations(*model, *inferred->entry)))
          .write(stream);
      return listUnknownResults(*model);
    });
    return {nb::bytes(annotated.data(), annotated.size()), asUtf8(unknown)};
  }

  void compile(const std::string &target, const std::string &precision,
               bool fuses, int threads, bool simulates) {
    check(session.compile(
        {target, threads, fuses, toPrecision(precision), simulates}));
  }

  /// Requires `compile`, and a tensor of the right element type for each input.
  std::vector<MadeTensor> run(const std::vector<GivenTensor> &tensors) {
    std::vector<TensorView> inputs;
    for (auto [tensor, name, type] :
         llvm::zip(tensors, session.getInputNames(), session.getInputTypes())) {
      TensorView view = viewOf(tensor);
      Result<TensorDesc> desc = tools::asArgument(view.desc, type);
      if (!desc.ok())
        throw Failure(makeError("input '{}' {}", name, desc.error().message));
      inputs.push_back({*std::move(desc), view.data});
    }
    std::vector<MadeTensor> results;
    llvm::transform(
        unwrap(withoutGil([&] { return session.runOwning(inputs); })),
        std::back_inserter(results), toPython);
    return results;
  }

private:
  struct Inferred {
    std::unique_ptr<driver::Graph> graph;
    std::unique_ptr<driver::GraphShapes> shapes;
  };

  Inferred infer() {
    Inferred inferred{unwrap(session.takeGraph())};
    inferred.shapes = unwrap(driver::GraphShapes::infer(*inferred.graph));
    return inferred;
  }

  nb::bytes contents;
  npu::importer::ModelSource source;
  Session session;
};

} // namespace

void bindSession(nb::module_ &module) {
  nb::call_guard<GilRelease> releasesGil;
  nb::class_<FileSession>(module, "Session")
      .def(nb::init<const nb::bytes &, nb::bytes, const std::string &,
                    const Strings &, const Strings &, const Strings &,
                    const std::vector<RuleSpec> &>())
      .def("input_names", &FileSession::getInputNames)
      .def("output_names", &FileSession::getOutputNames)
      .def("input_types", &FileSession::getInputTypes)
      .def("take_warnings", &FileSession::takeWarnings)
      .def("shapes", &FileSession::shapes, releasesGil)
      .def("why", &FileSession::why, releasesGil)
      .def("plan", &FileSession::plan, releasesGil)
      .def("compile", &FileSession::compile, releasesGil)
      .def("annotate", &FileSession::annotate)
      .def("run", &FileSession::run);
}

} // namespace opforge::python
