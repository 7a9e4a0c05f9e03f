// `opforge compare`: where two tensor files differ, or the first bad layer of a
// dump.

#include "opforge/registry/support/Text.h"
#include "opforge/tools/cli/Arguments.h"
#include "opforge/tools/cli/TensorFlags.h"
#include "opforge/tools/compare/ComparisonPage.h"
#include "opforge/tools/compare/DumpComparison.h"
#include "opforge/tools/compare/DumpedInputs.h"
#include "opforge/tools/compare/FilePair.h"
#include "opforge/tools/compare/LayerTables.h"
#include "opforge/tools/io/Files.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace opforge::tools {
namespace {

/// A flag's value for one of the two files: it has one for each, or one for
/// both.
Result<std::optional<std::string>> valueFor(const cl::list<std::string> &flag,
                                            size_t side) {
  if (flag.size() > 2)
    return makeError("--{} has {} values, expected one, or one for each file",
                     flag.ArgStr.str(), flag.size());
  return flag.empty() ? std::nullopt
                      : std::optional(flag[std::min(side, flag.size() - 1)]);
}

bool namesGraph(llvm::StringRef path) {
  return llvm::is_contained({".onnx", ".mlir", ".mlirbc"},
                            llvm::sys::path::extension(path).lower());
}

class CompareCommand : public Command {
public:
  CompareCommand()
      : Command("compare", "Show where two tensors differ, or find the first "
                           "bad layer of a dump") {}

  Status run() override {
    OPFORGE_TRY(tolerances.check());
    bool hasModel = namesGraph(pathB);
    if (!hasModel && (!inputs.empty() || !entryName.empty()))
      return makeError("got --input or --entry, expected a model as the "
                       "reference with them");
    // A file that is missing is reported as such.
    bool isFolder = llvm::sys::fs::is_directory(pathA);
    if (isFolder != (hasModel || llvm::sys::fs::is_directory(pathB)) &&
        llvm::sys::fs::exists(pathA) && llvm::sys::fs::exists(pathB))
      return makeError("got '{}' and '{}', expected two tensor files, two "
                       "folders, or a folder and then a model",
                       pathA.getValue(), pathB.getValue());
    return isFolder || hasModel ? compareFolder(hasModel) : compareFiles();
  }

private:
  Status compareFiles() {
    OPFORGE_ASSIGN(FormattedFile a, readSide(0, pathA, std::nullopt));
    OPFORGE_ASSIGN(FormattedFile b, readSide(1, pathB, a.file.desc().dtype));
    OPFORGE_ASSIGN(LayoutOptions options, flags.get());
    OPFORGE_ASSIGN(auto pair, layOutPair(a, b, options));
    OPFORGE_ASSIGN(Comparison comparison,
                   Comparison::explained(pair[0], pair[1], tolerances.get()));
    for (const FormattedFile *side : {&a, &b})
      files.spare(TensorFile::fileIn(side->file.path),
                  "a tensor that is compared");
    OPFORGE_TRY(writePage(comparison));
    if (asJson)
      printJson(comparison.toJson());
    else if (page != "-")
      printTable(llvm::outs(), comparison.describe({pathA, pathB}));
    if (comparison.bad > 0)
      return makeError("'{}' and '{}' differ in {}", pathA.getValue(),
                       pathB.getValue(), countOf(comparison.bad, "element"));
    return {};
  }

  /// `otherType` settles what a .npy file of raw bits holds, if no flag does.
  /// One value of a flag is for the files that have no header.
  Result<FormattedFile> readSide(size_t side, const std::string &path,
                                 std::optional<DType> otherType) const {
    OPFORGE_ASSIGN(std::optional<std::string> formatName,
                   valueFor(formats, side));
    OPFORGE_ASSIGN(NamedFormat format, parseFormat(formatName.value_or("ND")));
    OPFORGE_ASSIGN(std::optional<std::string> dtypeName,
                   valueFor(dtypes, side));
    std::optional<DType> dtype = otherType;
    if (dtypeName) {
      OPFORGE_ASSIGN(dtype, parseDTypeFlag(*dtypeName));
    }
    OPFORGE_ASSIGN(
        TensorFile file,
        TensorFile::read(path, dtype, /*insists=*/dtypes.size() == 2));
    if (file.isRaw && !dtypeName)
      return makeError(
          "'{}' is a raw dump, expected --dtype to give its element type",
          path);
    if (file.statedLayout && formats.size() < 2)
      format = {file.statedLayout->storage};
    return FormattedFile{std::move(file), format};
  }

  Status compareFolder(bool hasModel) {
    if (!formats.empty() || !dtypes.empty() || flags.describesTensor())
      return makeError("got a flag that describes a tensor, expected none for "
                       "a folder: its files say what they hold");
    OPFORGE_ASSIGN(DumpFolder dump, listFolder(pathA));
    OPFORGE_ASSIGN(LayerReport report,
                   hasModel ? runModel(dump) : readReference(dump));
    auto isCompared = [](const LayerResult &layer) {
      return layer.verdict != Verdict::Skipped && layer.op != kInputOp;
    };
    if (llvm::none_of(report.layers, isCompared))
      return explainNoLayer(report);
    OPFORGE_TRY(writePage(report));
    const LayerResult *first = report.firstBad();
    if (asJson) {
      printJson(layersToJson(report));
    } else if (page != "-") {
      listLayers(report).print(llvm::outs());
      summarizeLayers(report).print(llvm::outs() << "\n");
      if (first)
        describeLayer(*first).print(llvm::outs());
    }
    if (first)
      return makeError("'{}' and '{}' differ, first in the layer '{}'",
                       pathA.getValue(), pathB.getValue(), first->name);
    if (auto skipped = std::ranges::find(report.layers, Verdict::Skipped,
                                         &LayerResult::verdict);
        skipped != report.layers.end())
      return makeError("the layer '{}' was not compared: {}", skipped->name,
                       skipped->problem);
    return {};
  }

  Error explainNoLayer(const LayerReport &report) const {
    for (const LayerResult &layer : report.layers)
      if (layer.verdict == Verdict::Skipped)
        return {layer.problem};
    auto exampleOf = [](const std::vector<std::string> &names) {
      return names.empty() ? "no layer" : fmt::format("'{}'", names.front());
    };
    return makeError(
        "'{}' has {} and '{}' has {}, expected layers with the same names",
        pathA.getValue(), exampleOf(report.unmatched[0]), pathB.getValue(),
        exampleOf(report.unmatched[1]));
  }

  Result<DumpFolder> listFolder(const std::string &path) {
    OPFORGE_ASSIGN(DumpFolder folder, DumpFolder::list(path));
    for (const std::string &file : folder.files)
      files.spare(file, "a part of a dump");
    return folder;
  }

  Result<LayerReport> readReference(const DumpFolder &dump) {
    OPFORGE_ASSIGN(DumpFolder reference, listFolder(pathB));
    return compareDumps(dump, reference, tolerances.get());
  }

  Result<LayerReport> runModel(const DumpFolder &dump) {
    OPFORGE_TRY(session->load(
        pathB, {.entry = entryName, .keptInputs = namesIn(inputs)}));
    OPFORGE_ASSIGN(std::unique_ptr<driver::Graph> graph, session->takeGraph());
    spareGraphSources(pathB, *graph, files);
    spareInputs(inputs, files);
    OPFORGE_ASSIGN(Target host, driver::loadTarget("host", /*threads=*/0));
    // Every layer is wanted, as the model has it.
    OPFORGE_TRY(
        graph->tile(host, {.layout = npu::LayoutChoice::None, .fuses = false}));
    OPFORGE_ASSIGN(std::vector<Parameter> parameters,
                   readParameters(graph->getEntry()));
    LayerRunner model(*graph);
    OPFORGE_TRY(graph->lowerToCalls());
    OPFORGE_TRY(graph->link(host, /*threads=*/0));

    const Registry &registry = session->getRegistry();
    DumpedInputs dumped(dump, model, registry);
    OPFORGE_ASSIGN(std::vector<Tensor> arguments,
                   loadArguments(parameters, inputs, [&](size_t index) {
                     return dumped.read(index, parameters[index].type);
                   }));
    auto views = llvm::map_to_vector(arguments, std::mem_fn(&Tensor::view));
    OPFORGE_ASSIGN(
        LayerReport report,
        compareWithModel(dump, model, views, registry, tolerances.get()));
    OPFORGE_TRY(dumped.checkGuess(views, report));
    return report;
  }

  Status writePage(const auto &findings) {
    if (page.empty())
      return {};
    OPFORGE_TRY(files.write(page, [&](llvm::raw_ostream &stream) {
      printComparisonPage(stream, {pathA, pathB}, findings);
    }));
    return files.commit();
  }

  OutputFiles files;

  cl::opt<std::string> pathA{
      cl::Positional, cl::Required,
      cl::desc("<A: a tensor file, or a folder of dumps>"),
      cl::sub(subcommand)};
  cl::opt<std::string> pathB{
      cl::Positional, cl::Required,
      cl::desc("<B, the reference: the same, or a model>"),
      cl::sub(subcommand)};
  cl::list<std::string> formats{
      "format", cl::CommaSeparated,
      cl::desc("The format of both, or of each (default: ND)"),
      cl::value_desc("A[,B]"), cl::sub(subcommand)};
  cl::list<std::string> dtypes{
      "dtype", cl::CommaSeparated,
      cl::desc("The element type of raw dumps and of raw bits in .npy files"),
      cl::value_desc("A[,B]"), cl::sub(subcommand)};
  cl::list<std::string> inputs{
      "input",
      cl::desc(
          "The model's next argument, or the named one (default: the dump's)"),
      cl::value_desc("[name=]X.npy"), cl::sub(subcommand)};
  cl::opt<std::string> entryName{
      "entry",
      cl::desc("The model's function (default: @main, or the only public one)"),
      cl::value_desc("name"), cl::sub(subcommand)};
  cl::opt<std::string> page{"html",
                            cl::desc("Also write a page with the error by "
                                     "layer, and maps of the bad elements"),
                            cl::value_desc("FILE.html"), cl::sub(subcommand)};
  cl::opt<bool> asJson{"json", cl::desc("Print JSON"), cl::sub(subcommand)};
  LayoutFlags flags{subcommand};
  ToleranceFlags tolerances{subcommand};
};

} // namespace

std::unique_ptr<Command> makeCompareCommand() {
  return std::make_unique<CompareCommand>();
}

} // namespace opforge::tools
