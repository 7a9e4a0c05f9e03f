// If: one branch where only one can be taken, and otherwise scf.if.

#include "opforge/ops/import/onnx/Importer.h"
#include "opforge/registry/support/Text.h"

#include <llvm/Support/SaveAndRestore.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

using namespace mlir;

namespace opforge::npu::importer {
namespace {

constexpr std::array kBranchNames{"then_branch", "else_branch"};
/// How many of the nodes after an If are tried with each branch's results.
constexpr size_t kNodesTried = 256;
/// Past this many nodes, with all that were tried, import stops trying.
constexpr int64_t kTrialBudget = 500'000;

bool differInRank(const Tensor &a, const Tensor &b) {
  return a.shape().hasRank() && b.shape().hasRank() &&
         a.shape().rank() != b.shape().rank();
}

Status checkIf(const NodeParts &parts) {
  if (parts.inputs.size() != 1 || !parts.inputs[0].value ||
      parts.outputs.empty())
    return makeError(
        "If has {} and {}, expected one condition and at least one output",
        countOf(parts.inputs.size(), "input"),
        countOf(parts.outputs.size(), "output"));
  const Tensor &given = parts.inputs[0];
  if ((given.dtype() != DType::I1 && !given.isTypeGuessed) ||
      (given.shape().numElements() == 1).isRefuted())
    return makeError("If has the condition {}, expected one bool", given.desc);
  return {};
}

} // namespace

struct Importer::Branch {
  Region region;
  Tensors outputs;
  /// The tensors that it names.
  std::vector<ModelTensor> named;
};

bool Importer::canFollow(const NodeSite &site, const Tensors &outputs) {
  ScopedDiagnosticHandler silence(builder.getContext(),
                                  [](Diagnostic &) { return success(); });
  llvm::SaveAndRestore trying(isTrying, true);
  llvm::SaveAndRestore stale(staleAnnotations);
  llvm::SaveAndRestore unknown(hasUnknownOps);
  size_t numTensors = model.tensors.size();

  const Scope &outer = site.scope;
  Scope scope{&outer, outer.opset, outer.arguments, outer.prefix};
  for (auto [name, output] : llvm::zip(site.proto.output(), outputs))
    scope.tensors[name] = output;
  Region trial;
  LogicalResult result = draft(trial, [&] {
    return success(
        llvm::all_of(outer.pending.take_front(kNodesTried), [&](int index) {
          return succeeded(importNode((*outer.nodes)[index], index, scope));
        }));
  });
  discard(trial);
  model.tensors.resize(numTensors);
  return succeeded(result);
}

std::optional<size_t> Importer::findOnlyViable(const NodeSite &site,
                                               ArrayRef<Branch> branches) {
  bool ranksDiffer = false;
  for (auto [a, b] : llvm::zip_equal(branches[0].outputs, branches[1].outputs))
    ranksDiffer |= differInRank(a, b);
  if (!ranksDiffer || isTrying || nodesImported > kTrialBudget)
    return std::nullopt;
  bool thenWorks = canFollow(site, branches[0].outputs);
  if (thenWorks == canFollow(site, branches[1].outputs))
    return std::nullopt;
  return thenWorks ? 0 : 1;
}

FailureOr<Importer::Tensors>
Importer::joinBranches(const NodeSite &site, const NodeParts &parts,
                       const Tensor &flag, MutableArrayRef<Branch> branches) {
  SmallVector<Bundle, 0> forms;
  for (auto [name, then, otherwise] : llvm::zip_equal(
           parts.outputs, branches[0].outputs, branches[1].outputs)) {
    Result<Bundle> form = joinForms(unwrap(then), unwrap(otherwise));
    if (!form.ok())
      return fail(site.place,
                  makeError("If gives '{}' {}", name, form.error().message));
    forms.push_back(*form);
  }
  if (!llvm::all_of(forms, std::mem_fn(&Bundle::isStorable))) {
    for (Branch &branch : branches)
      discard(branch.region);
    return importUnknown(site, parts, kMixedRanks);
  }

  builder.getContext()->loadDialect<scf::SCFDialect>();
  Location loc = locateFlow(site);
  SmallVector<Type> types;
  for (Branch &branch : branches) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToEnd(&branch.region.front());
    FailureOr<SmallVector<Value>> values =
        passOn(site, unwrapAll(branch.outputs), forms);
    if (failed(values))
      return failure();
    types = llvm::to_vector(ValueRange(*values).getTypes());
    scf::YieldOp::create(builder, loc, *values);
  }
  auto op = scf::IfOp::create(builder, loc, types, extractScalar(loc, flag),
                              /*addThenBlock=*/false, /*addElseBlock=*/false);
  for (auto [region, branch] : llvm::zip_equal(op->getRegions(), branches)) {
    region.takeBody(branch.region);
    llvm::append_range(model.tensors, branch.named);
  }
  Tensors results;
  ValueRange values = op.getResults();
  for (const Bundle &form : forms)
    results.push_back(wrap(site, form.take(values)));
  return results;
}

FailureOr<Importer::Tensors> Importer::importIf(const NodeSite &site,
                                                const NodeParts &parts) {
  if (Status status = checkIf(parts); !status.ok())
    return fail(site.place, status.error());
  auto importBranch = [&](size_t index, bool mayNotRun) {
    return importBody(
        site, {kBranchNames.at(index), parts.outputs.size(), mayNotRun});
  };
  if (std::optional<Ints> known = parts.inputs[0].constants())
    return importBranch(known->front() != 0 ? 0 : 1, /*mayNotRun=*/false);

  Builder ops = builderAt(site);
  Tensor flag = ops.cast(parts.inputs[0], DType::I1);
  if (!flag.shape().hasRank() || flag.shape().rank() > 0)
    flag = ops.reshape(flag, ops.ints({}));
  if (!ops.getStatus().ok())
    return fail(site.place, ops.getStatus().error());
  auto insistOn = [&](size_t index, StringRef reason) {
    assertThat(site, index == 0 ? flag : ops.op("LogicalNot", flag),
               fmt::format("If takes its '{}', expected its '{}': {}",
                           kBranchNames.at(1 - index), kBranchNames.at(index),
                           reason.str()));
  };

  if (std::optional<TensorDesc> known =
          openDrafts.empty() ? inferSoFar().find(flag.value) : std::nullopt;
      known && known->values && known->values->front().isConstant()) {
    size_t index = known->values->front().is(0) ? 1 : 0;
    insistOn(index, "inference took that from the shapes");
    return importBranch(index, /*mayNotRun=*/false);
  }

  // The op's types follow from its branches, so they are built first.
  std::array<Branch, 2> branches;
  size_t numTensors = model.tensors.size();
  for (size_t index = 0; index < branches.size(); ++index) {
    Branch &branch = branches.at(index);
    if (failed(draft(branch.region, [&] {
          FailureOr<Tensors> outputs = importBranch(index, /*mayNotRun=*/true);
          branch.outputs = outputs.value_or(Tensors());
          return LogicalResult(outputs);
        })))
      return failure();
    llvm::append_range(branch.named,
                       llvm::drop_begin(model.tensors, numTensors));
    model.tensors.resize(numTensors);
  }

  std::optional<size_t> viable = findOnlyViable(site, branches);
  if (!viable)
    return joinBranches(site, parts, flag, branches);
  Branch &taken = branches.at(*viable);
  insistOn(*viable, "only that gives the rank that later nodes need");
  Block *block = builder.getInsertionBlock();
  block->getOperations().splice(block->end(),
                                taken.region.front().getOperations());
  discard(branches.at(1 - *viable).region);
  llvm::append_range(model.tensors, taken.named);
  return taken.outputs;
}

} // namespace opforge::npu::importer
