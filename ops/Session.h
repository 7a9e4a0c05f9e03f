// Loads a graph, infers its shapes, plans it, compiles it and runs it. It needs
// no header of MLIR.

#ifndef OPFORGE_OPS_SESSION_H
#define OPFORGE_OPS_SESSION_H

#include "opforge/kernels/TensorView.h"
#include "opforge/ops/Precision.h"
#include "opforge/registry/Registry.h"

namespace llvm {
class raw_ostream;
} // namespace llvm

namespace opforge {

namespace driver {
class Graph;
} // namespace driver

struct LoadOptions {
  /// Empty for @main, or else the only public function.
  std::string entry;
  /// Each fixes a dim, as "batch=8" does, or bounds it, as "batch=1..32" does.
  std::vector<std::string> dims;
  /// The inputs of an ONNX model that are arguments although they have
  /// defaults.
  std::vector<std::string> keptInputs;
  /// The file's bytes, which are then read in its place. They must last until
  /// the next `load`. The path still gives the name in messages and the folder
  /// of external data, and means ONNX if it ends in .onnx.
  std::optional<std::string_view> contents;
};

struct CompileOptions {
  /// A built-in target's name, or the path of a JSON file.
  std::string target = "host";
  /// 0 for every core.
  int threads = 0;
  bool fuses = true;
  /// Arguments and results keep their types.
  Precision precision = Precision::F32;
  /// Whether `run` simulates the chip's tile programs, in place of the host's
  /// kernels.
  bool simulates = false;
};

struct TensorShape {
  std::string name;
  /// As MLIR spells it. Empty if it is not known.
  std::string elementType;
  /// Each dim is a number, an expression over the inputs' dims in Python's
  /// syntax, or "?". Nothing for an unknown rank.
  std::optional<std::vector<std::string>> dims;
};

/// A figure is absent if only a run reveals it.
struct PlanSummary {
  struct Launch {
    std::string name;
    /// Its operators, joined by '+'.
    std::string op;
    std::string engine;
    std::optional<int64_t> bytesMoved;
    /// On a chip with tile programs: "vector", "view" or "host", and a model's
    /// estimate of the time on its cores.
    std::string unit;
    std::optional<double> estimatedSeconds;
  };

  std::vector<Launch> launches;
  std::optional<int64_t> bytesMoved;
  std::optional<int64_t> peakBytes;
  /// The sizes that it was costed at, for the dims that were open.
  std::vector<std::pair<std::string, int64_t>> assumedSizes;
};

/// Sessions share no operators, graphs or memory, so each thread may have its
/// own. An error holds the whole diagnostic, and nothing is printed.
class Session {
public:
  /// With the built-in operators.
  Session();
  Session(Session &&) noexcept;
  Session &operator=(Session &&) noexcept;
  ~Session();

  /// Operators that are added apply from the next `load` on.
  Registry &getRegistry();
  Status loadPlugin(const std::string &path);
  const std::vector<std::string> &getPluginPaths() const;

  /// Opens a .mlir, .mlirbc or .onnx file, in place of any earlier graph. The
  /// calls below may come in any order. Each but the first reads the file
  /// again.
  Status load(const std::string &path, const LoadOptions &options = {});
  /// Every tensor, in the order of the source.
  Result<std::vector<TensorShape>> inferShapes();
  Result<PlanSummary> plan(const CompileOptions &options = {});
  Status compile(const CompileOptions &options = {});

  const std::vector<std::string> &getInputNames() const;
  const std::vector<std::string> &getOutputNames() const;
  /// Empty until the graph is compiled.
  const std::vector<TensorDesc> &getInputTypes() const;

  /// Compiles the graph for the host, if `compile` was not called. Inputs may
  /// have other sizes each time. The results last until the next `run`,
  /// `compile` or `load`, and one may be an input's own memory.
  Result<std::vector<TensorView>> run(const std::vector<TensorView> &inputs);

  /// The same, with results that are the caller's to keep.
  Result<std::vector<OwnedTensor>>
  runOwning(const std::vector<TensorView> &inputs);

  /// The warnings since the last call or error, as text.
  std::string takeWarnings();
  /// Also prints each diagnostic there, at once. The stream must outlive this.
  void printDiagnosticsTo(llvm::raw_ostream &stream);

  /// For opforge's own tools: the graph's IR, as it was loaded.
  Result<std::unique_ptr<driver::Graph>> takeGraph();

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace opforge

#endif // OPFORGE_OPS_SESSION_H
