// Tensors in .npy files. NumPy lacks some element types: bf16 and fp8 are
// stored as unsigned integers of the same width, and 4-bit types as uint8, two
// values a byte, with the last dim halved.

#ifndef OPFORGE_TOOLS_NPY_H
#define OPFORGE_TOOLS_NPY_H

#include "opforge/tools/Files.h"
#include "opforge/tools/Tensor.h"

namespace opforge::tools {

/// Reads elements of `dtype`, in either byte order and either element order.
Result<Tensor> readNpy(const std::string &path, DType dtype);

Status writeNpy(OutputFiles &files, const std::string &path,
                const TensorView &tensor);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_NPY_H
