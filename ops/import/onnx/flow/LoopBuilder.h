// The loop that Loop, Scan and SequenceMap all become.

#ifndef OPFORGE_OPS_IMPORT_ONNX_FLOW_LOOPBUILDER_H
#define OPFORGE_OPS_IMPORT_ONNX_FLOW_LOOPBUILDER_H

#include "opforge/ops/import/onnx/Importer.h"

namespace opforge::npu::importer {

/// What enters an iteration, or leaves it.
struct LoopState {
  /// Whether to go on: one bool. Without a value, it is true.
  Tensor goesOn;
  std::vector<Tensor> carried;
  /// Those of all iterations are stacked.
  std::vector<Tensor> scanned;
};

/// Builds scf.for if the trip count is known before the loop, and otherwise
/// scf.while. Methods fail with a diagnostic.
class LoopBuilder {
public:
  /// It is given the iteration's number, an i64 scalar. It is called again for
  /// as long as what it gives has a wider type than what it took.
  using Body = llvm::function_ref<mlir::FailureOr<LoopState>(
      const Tensor &iteration, llvm::ArrayRef<Tensor> carried)>;

  LoopBuilder(Importer &importer, const NodeSite &site, const NodeParts &parts)
      : importer(importer), builder(importer.builder), site(site), parts(parts),
        ops(importer.builderAt(site)), loc(Importer::locateFlow(site)) {}

  /// Gives the carried values and then the stacks. `limit`, an i64 scalar, may
  /// have no value. A loop that we cannot hold gives unknown results, one for
  /// each output of the node.
  mlir::FailureOr<std::vector<Tensor>> build(const Tensor &limit,
                                             const LoopState &start, Body body);

private:
  /// A shape that is carried out of the loop, and that no iteration reads.
  struct OpenShape {
    /// Among all that is carried.
    size_t index;
    Shape known;
  };

  mlir::LogicalResult draftBody(Body body);
  /// Returns whether any form changed.
  mlir::FailureOr<bool> widenForms(llvm::ArrayRef<Bundle> others);
  /// Returns false if a form cannot be stored.
  mlir::FailureOr<bool> settleForms(Body body);
  mlir::LogicalResult carryAll(llvm::ArrayRef<Bundle> entering);
  Tensor asFlag(const Tensor &condition);
  mlir::Operation *createFor(const Tensor &trips);
  mlir::Operation *createWhile(const Tensor &limit, const Tensor &goesOn);
  void fillOpenShapes(mlir::Operation *loop);
  std::vector<Tensor> collect(mlir::ValueRange values, const Tensor &trips);

  Importer &importer;
  mlir::OpBuilder &builder;
  const NodeSite &site;
  const NodeParts &parts;
  Builder ops;
  mlir::Location loc;

  llvm::SmallVector<Bundle, 0> forms;
  /// Its arguments are the iteration's number, and then all that is carried.
  mlir::Region region;
  LoopState end;
  llvm::SmallVector<mlir::Value> initial;
  llvm::SmallVector<mlir::Value> yielded;
  std::vector<OpenShape> openShapes;
};

} // namespace opforge::npu::importer

#endif // OPFORGE_OPS_IMPORT_ONNX_FLOW_LOOPBUILDER_H
