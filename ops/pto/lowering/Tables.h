// A kernel's tables as C++. They are long but regular, so the source holds the
// few boxes from which the C++ compiler works them out.

#ifndef OPFORGE_OPS_PTO_LOWERING_TABLES_H
#define OPFORGE_OPS_PTO_LOWERING_TABLES_H

#include <llvm/ADT/MapVector.h>
#include <mlir/IR/BuiltinAttributes.h>

namespace opforge::pto {

class TableNames {
public:
  /// An expression for its first entry's address.
  std::string pointerTo(mlir::DenseArrayAttr entries);
  /// To come before the kernels.
  std::string define() const;

private:
  llvm::MapVector<mlir::DenseArrayAttr, std::string> names;
};

} // namespace opforge::pto

#endif // OPFORGE_OPS_PTO_LOWERING_TABLES_H
