// A subcommand of `opforge`.

#ifndef OPFORGE_TOOLS_CLI_COMMAND_H
#define OPFORGE_TOOLS_CLI_COMMAND_H

#include "opforge/ops/Passes.h"
#include "opforge/ops/Session.h"
#include "opforge/ops/transforms/LayoutChoices.h"
#include "opforge/tiling/Target.h"

#include <llvm/Support/CommandLine.h>

#include <memory>

namespace opforge::tools {

namespace cl = llvm::cl;

class OutputFiles;

/// A subclass declares its flags as members, with `cl::sub(subcommand)`.
class Command {
public:
  Command(llvm::StringRef name, llvm::StringRef description)
      : subcommand(name, description) {}
  virtual ~Command() = default;

  bool wasChosen() const { return static_cast<bool>(subcommand); }
  /// An error with no message has been printed already.
  Status runIn(Session &given) {
    session = &given;
    return run();
  }

protected:
  virtual Status run() = 0;

  /// Keeps `files` from replacing anything that the graph in `source` is made
  /// of.
  void spareGraphSources(const std::string &source, const driver::Graph &graph,
                         OutputFiles &files) const;

  Session *session = nullptr;
  cl::SubCommand subcommand;
};

/// A command on a graph.
class GraphCommand : public Command {
public:
  using Command::Command;

protected:
  /// `givenInputs` are the names that the command has values for.
  Result<std::unique_ptr<driver::Graph>>
  loadGraph(llvm::ArrayRef<std::string> givenInputs = {}) const;
  /// Keeps `files` from replacing anything that the graph is made of.
  virtual void spareSources(const driver::Graph &graph,
                            OutputFiles &files) const;

  cl::opt<std::string> file{cl::Positional, cl::Required,
                            cl::desc("<.mlir, .mlirbc or .onnx file>"),
                            cl::sub(subcommand)};
  cl::opt<std::string> entryName{
      "entry",
      cl::desc("The function to use (default: @main, or the only public one)"),
      cl::value_desc("name"), cl::sub(subcommand)};
  cl::list<std::string> dims{
      "dim",
      cl::desc("Fix a dim, as in batch=8, or bound it, as in batch=1..32"),
      cl::value_desc("name=size"), cl::sub(subcommand)};
  cl::list<std::string> keptInputs{
      "keep-input",
      cl::desc("Make an ONNX input that has a default an argument, and not a "
               "constant"),
      cl::value_desc("name"), cl::sub(subcommand)};
};

/// A command on a graph, for a target.
class TargetCommand : public GraphCommand {
public:
  using GraphCommand::GraphCommand;

protected:
  void spareSources(const driver::Graph &graph,
                    OutputFiles &files) const override;

  cl::opt<std::string> targetName{
      "target",
      cl::desc("host (default), ascend910a, ascend910b, ascend910_93, "
               "ascend310p, ascend950, or a JSON file"),
      cl::value_desc("name"), cl::init("host"), cl::sub(subcommand)};
  cl::opt<npu::LayoutChoice> layout{
      "layout", cl::desc("How the formats are chosen"),
      npu::describeLayoutChoices(), cl::init(npu::LayoutChoice::Best),
      cl::sub(subcommand)};
  cl::opt<bool> noFuse{"no-fuse", cl::desc("Launch every op by itself"),
                       cl::sub(subcommand)};
  cl::opt<Precision> precision{
      "precision",
      cl::desc(
          "The type to keep f32 weights and activations in (default: f32)"),
      npu::describePrecisions(), cl::init(Precision::F32), cl::sub(subcommand)};

  npu::Optimizations optimizations() const {
    return {.layout = layout, .fuses = !noFuse, .precision = precision};
  }
};

std::unique_ptr<Command> makeCheckCommand();
std::unique_ptr<Command> makeCompareCommand();
std::unique_ptr<Command> makeCompileCommand();
std::unique_ptr<Command> makeFormatCommand();
std::unique_ptr<Command> makeImportCommand();
std::unique_ptr<Command> makeOpsCommand();
std::unique_ptr<Command> makePlanCommand();
std::unique_ptr<Command> makeRunCommand();
std::unique_ptr<Command> makeShapesCommand();

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_CLI_COMMAND_H
