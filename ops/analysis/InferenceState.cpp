#include "opforge/ops/analysis/InferenceState.h"

#include "opforge/registry/symbolic/DimParser.h"

#include <llvm/ADT/StringExtras.h>

using namespace mlir;

namespace opforge::npu {

constexpr int64_t kOpsAlwaysAllowed = 100'000;
constexpr int64_t kTimesEachOp = 4;

Dim InferenceState::addSymbol(StringRef name, SymbolKind kind, Interval range,
                              Location loc, std::string reason) {
  std::string unique = name.str();
  if (kind != SymbolKind::NamedDim) {
    std::ranges::replace_if(unique, std::not_fn(llvm::isAlnum), '_');
    // A model's names are often paths, such as "/encoder/NonZero".
    if (kind == SymbolKind::Opaque)
      unique = StringRef(unique).ltrim('_').str();
    std::string stem = isDimName(unique) ? unique : "t" + unique;
    unique = stem;
    while (!timesNamed.try_emplace(unique, 1).second)
      unique = fmt::format("{}_{}", stem, ++timesNamed[stem]);
  }
  Dim dim = symbols.add(unique, kind, range);
  infos.push_back({dim, std::move(unique), kind, loc, std::move(reason)});
  infos.back().loopDepth = loopDepth;
  return dim;
}

bool InferenceState::isAccountedFor(Dim dim) const {
  return (dim.isConstant() || dim.isSymbolic()) &&
         llvm::all_of(symbolsIn(dim), [&](size_t symbol) {
           return infos[symbol].kind != SymbolKind::Opaque ||
                  infos[symbol].dependsOnData;
         });
}

Dim InferenceState::addDataSymbol(StringRef name, Interval range, Location loc,
                                  std::string reason) {
  Dim dim = addSymbol(name, SymbolKind::Opaque, range, loc, std::move(reason));
  infos.back().dependsOnData = true;
  return dim;
}

Dim InferenceState::addInputDim(StringRef name, BlockArgument argument,
                                size_t axis) {
  Dim dim = addSymbol(name, SymbolKind::InputDim, kAnySize, argument.getLoc());
  infos.back().argument = argument.getArgNumber();
  infos.back().axis = axis;
  return dim;
}

Callees::Callees(Operation *root) : root(root) {
  root->walk([&](Operation *) { opsLeft += kTimesEachOp; });
  opsLeft += kOpsAlwaysAllowed;
}

FunctionOpInterface Callees::find(CallOpInterface call) {
  // Another thread may be rewriting what lies outside the root.
  if (opsLeft <= 0 || !root->hasTrait<OpTrait::SymbolTable>())
    return nullptr;
  auto callee = dyn_cast_if_present<FunctionOpInterface>(
      call.resolveCallableInTable(&symbolTables));
  bool isFollowed = callee && callee.getFunctionBody().hasOneBlock() &&
                    callee.getNumArguments() == call.getArgOperands().size();
  return isFollowed ? callee : nullptr;
}

} // namespace opforge::npu
