// What the analyses of a function and of its callees share: the symbols, and
// where each comes from.

#ifndef OPFORGE_OPS_ANALYSIS_INFERENCESTATE_H
#define OPFORGE_OPS_ANALYSIS_INFERENCESTATE_H

#include "opforge/registry/symbolic/Symbols.h"

#include <llvm/ADT/StringMap.h>
#include <mlir/IR/SymbolTable.h>
#include <mlir/Interfaces/FunctionInterfaces.h>

namespace opforge::npu {

struct SymbolInfo {
  Dim dim;
  std::string name;
  SymbolKind kind;
  /// The argument, or the op that lost track.
  mlir::Location loc;
  /// Why it is no expression.
  std::string reason;
  /// For an InputDim.
  unsigned argument = 0;
  size_t axis = 0;
  /// The loops around the op that made it. It may change as they go round.
  int loopDepth = 0;
  /// Set if data decides it, and clear if inference only lost track.
  bool dependsOnData = false;
};

/// A callee is inferred again for each call, with the caller's dims, within a
/// budget that is linear in the ops under the root.
class Callees {
public:
  explicit Callees(mlir::Operation *root);

  /// Null unless the callee is one block, under the root, and the budget lasts.
  mlir::FunctionOpInterface find(mlir::CallOpInterface call);
  void chargeOneOp() { --opsLeft; }

private:
  mlir::Operation *root;
  mlir::SymbolTableCollection symbolTables;
  int64_t opsLeft = 0;
};

class InferenceState {
public:
  explicit InferenceState(Callees &callees) : callees(callees) {}

  Symbols symbols;
  Callees &callees;
  /// The loops around the op that is being inferred.
  int loopDepth = 0;

  /// The name is made an identifier, and gets a number if it is taken.
  Dim addSymbol(llvm::StringRef name, SymbolKind kind, Interval range,
                mlir::Location loc, std::string reason = {});
  /// Whether `dim` has no symbol that stands for a size that inference lost.
  bool isAccountedFor(Dim dim) const;
  /// For a number that data decides.
  Dim addDataSymbol(llvm::StringRef name, Interval range, mlir::Location loc,
                    std::string reason);
  Dim addInputDim(llvm::StringRef name, mlir::BlockArgument argument,
                  size_t axis);
  /// Keeps `addSymbol` from giving this name to anything but a NamedDim.
  void reserveName(llvm::StringRef name) { timesNamed.try_emplace(name, 1); }
  /// By symbol number.
  const std::vector<SymbolInfo> &getSymbolInfos() const { return infos; }

private:
  std::vector<SymbolInfo> infos;
  llvm::StringMap<int64_t> timesNamed;
};

} // namespace opforge::npu

#endif // OPFORGE_OPS_ANALYSIS_INFERENCESTATE_H
