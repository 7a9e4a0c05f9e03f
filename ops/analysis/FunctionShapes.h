// Symbolic inference over one function: a forward sweep, in which each op may
// add facts that sharpen what came before it too.

#ifndef OPFORGE_OPS_ANALYSIS_FUNCTIONSHAPES_H
#define OPFORGE_OPS_ANALYSIS_FUNCTIONSHAPES_H

#include "opforge/ops/Dialect.h"
#include "opforge/ops/analysis/InferenceState.h"
#include "opforge/ops/ir/Locations.h"
#include "opforge/ops/ir/Names.h"
#include "opforge/registry/symbolic/DimParser.h"

#include <llvm/ADT/MapVector.h>
#include <mlir/Interfaces/FunctionInterfaces.h>

#include <deque>

namespace mlir::scf {
class ForOp;
class IfOp;
class WhileOp;
} // namespace mlir::scf

namespace opforge::npu {

struct InferenceOptions {
  /// Whether every run starts here, where the function's bounds and conditions
  /// are checked.
  bool isEntry = false;
  /// Whether the requirements will be checked on entry too, so that inference
  /// may add its own.
  bool mayAssume = false;
  /// For rewriting: a fact outlasts its op only if a check on entry can stand
  /// in for that op.
  bool keepsOnlyCheckedFacts = false;
  /// For reports: inference may take any size to be below a large number, in a
  /// region or where it depends on data too. Those are among the requirements.
  bool mayBoundLoosely = false;
};

/// A fact that every run must meet, and the op that it is for.
struct Requirement {
  Fact fact;
  mlir::Operation *op;
};

class FunctionShapes {
public:
  static std::unique_ptr<FunctionShapes>
  infer(mlir::FunctionOpInterface function, InferenceState &state,
        InferenceOptions options);

  /// Stops before the body, with what the bounds and conditions say.
  static std::unique_ptr<FunctionShapes>
  inferArguments(mlir::FunctionOpInterface function, InferenceState &state,
                 InferenceOptions options = {.isEntry = true});

  /// Goes on with the next op of the body.
  void visit(mlir::Operation *op);

  /// With all that has been learned. Nothing unless it is a tensor or an
  /// integer.
  std::optional<TensorDesc> find(mlir::Value value) const;

  /// The ops that cannot succeed. Their results have what their types say.
  const llvm::MapVector<mlir::Operation *, Error> &getFailures() const {
    return failures;
  }
  /// Whether the op lies in a branch that is proven not to be taken.
  bool neverRuns(mlir::Operation *op) const;
  /// In order, without those that a later bound on the same expression implies.
  std::vector<Requirement> getRequirements() const;
  /// Whether the op checks something that is not among the requirements.
  bool hasOwnChecks(mlir::Operation *op) const {
    return opsWithOwnChecks.contains(op);
  }
  const InferenceState &getState() const { return state; }

private:
  using Descs = std::vector<std::optional<TensorDesc>>;

  FunctionShapes(InferenceState &state, InferenceOptions options, int callDepth)
      : state(state), symbols(state.symbols), options(options),
        callDepth(callDepth) {}

  // Values.cpp: what is known of each value.
  Status defineArguments(mlir::FunctionOpInterface function);
  /// Gives each unknown dim a symbol, which `reason` explains.
  TensorDesc &define(mlir::Value value, TensorDesc desc,
                     const llvm::Twine &reason = "");
  void defineByType(mlir::ValueRange values, const llvm::Twine &reason);
  /// From its type, if the value has not been met yet. Null as for `find`.
  TensorDesc *entryOf(mlir::Value value);
  /// Gives each unknown element of a small integer tensor a symbol.
  void nameElements(mlir::Value value, SymbolKind kind = SymbolKind::Opaque);
  void resolve(TensorDesc &desc) const;
  Descs describeAll(mlir::ValueRange values);
  static std::optional<TensorDesc> describeByType(mlir::Value value);

  // DataSizes.cpp: one symbol for each size that data decides.
  /// The earliest result that must have the same data-dependent dim.
  mlir::Value findSameCount(mlir::Value result);
  mlir::Value findSameElements(mlir::Value value) const;
  /// Names the unknown elements that will become sizes where they are made, so
  /// that all their uses share the names.
  void nameFutureSizes(mlir::Operation *op);
  /// Gives a symbol to each dim that is a long formula over data of either
  /// sign, as a slice between computed bounds is.
  void nameTangledSizes(mlir::Value value, Shape &shape);

  // FunctionShapes.cpp: the sweep, and our own ops.
  void visitBody(mlir::Region &body);
  Status visitOperator(OperatorInterface op);
  Status visitCast(mlir::Operation *op);
  void visitAssertion(mlir::Operation *op, llvm::StringRef message);
  void settleFacts(mlir::Operation *op, Symbols::Checkpoint before);

  // ControlFlow.cpp: regions and calls.
  bool visitControlFlow(mlir::Operation *op);
  /// Calls `run`, and forgets what it learned.
  void inScope(llvm::function_ref<void()> run);
  /// Returns what the terminator passes on.
  Descs visitBlock(mlir::Block &block);
  void visitIf(mlir::scf::IfOp op);
  void visitLoop(mlir::Operation *loop, mlir::ValueRange initial,
                 mlir::ValueRange carried, llvm::function_ref<Descs()> runBody);
  bool visitCall(mlir::CallOpInterface call);
  void defineAll(mlir::ValueRange values, const Descs &known,
                 const llvm::Twine &reason);

  // Loops.cpp: what changes from one iteration to the next.
  void visitFor(mlir::scf::ForOp loop);
  void visitWhile(mlir::scf::WhileOp loop);
  /// A symbol for a number of iterations, the same each time it is asked for.
  Dim countIterations(mlir::Operation *loop, bool isTotal);
  /// After `visitLoop`, finds what grows by the same step each time. Returns
  /// what is carried after as many iterations as `countTrips` then gives.
  Descs followGrowth(mlir::Operation *loop, mlir::ValueRange initial,
                     mlir::ValueRange carried,
                     llvm::function_ref<Descs()> runBody,
                     llvm::function_ref<Dim()> countTrips);
  /// For how many iterations a part of the loop's condition holds. Nothing if
  /// it always does.
  std::optional<Dim> countWhileTrue(mlir::scf::WhileOp loop, mlir::Value flag);

  // Upstream.cpp: other dialects' ops.
  void visitUpstream(mlir::Operation *op);
  bool visitThroughReification(mlir::Operation *op);
  std::optional<std::vector<Dim>> computeIntegers(mlir::Operation *op);
  Dim integerOf(mlir::OpFoldResult integer);

  InferenceState &state;
  Symbols &symbols;
  InferenceOptions options;
  int callDepth;
  int scopeDepth = 0;

  std::deque<TensorDesc> descs;
  llvm::DenseMap<mlir::Value, TensorDesc *> entries;
  /// By value and axis, so that each round of a loop gives the same symbol.
  llvm::DenseMap<std::pair<mlir::Value, size_t>, Dim> lostDims;
  llvm::DenseMap<std::pair<mlir::Operation *, unsigned>, Dim> iterationCounts;
  /// The ops with a data-dependent dim, by the data that they read first.
  llvm::DenseMap<mlir::Value, llvm::SmallVector<mlir::Operation *, 1>> counters;
  llvm::MapVector<mlir::Operation *, Error> failures;
  std::vector<Requirement> requirements;
  llvm::DenseSet<mlir::Operation *> opsWithOwnChecks;
  llvm::DenseMap<mlir::Region *, bool> isNeverTaken;
  /// What each loop was found to change, so that a loop in a loop is not solved
  /// afresh each time.
  llvm::DenseMap<mlir::Operation *, Descs> widened;
};

/// The arguments' dim names, with the name that inference gives to each other
/// `?`.
std::vector<std::vector<NamedDim>>
nameAllDims(mlir::FunctionOpInterface function);

} // namespace opforge::npu

#endif // OPFORGE_OPS_ANALYSIS_FUNCTIONSHAPES_H
