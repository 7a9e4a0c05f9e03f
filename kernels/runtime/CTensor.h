// Between the C API's tensors and the executor's.

#ifndef OPFORGE_KERNELS_RUNTIME_CTENSOR_H
#define OPFORGE_KERNELS_RUNTIME_CTENSOR_H

#include "opforge/kernels/CApi.h"
#include "opforge/kernels/runtime/Executor.h"

namespace opforge {

/// Sets `view` to an input for a parameter of `type`, without allocating if the
/// rank is as before. Errors follow the input's name.
Status importTensor(const OpforgeTensor &given, const TensorDesc &type,
                    bool needsData, TensorView &view);

/// Owns what an OpforgeTensor points to, but for its data.
class ExportedTensor {
public:
  /// The result lasts while this is neither moved nor assigned again.
  OpforgeTensor assign(const TensorDesc &desc, const std::byte *data);

private:
  Ints shape;
  Ints originShape;
  std::string format;
  std::string originFormat;
  OpforgeLayout layout{};
};

} // namespace opforge

#endif // OPFORGE_KERNELS_RUNTIME_CTENSOR_H
