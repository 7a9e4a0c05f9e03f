// Tensors in .npy files. NumPy lacks some element types: bf16 and fp8 are
// stored as unsigned integers of the same width, and 4-bit types as uint8, two
// values a byte, with the last dim halved.

#ifndef OPFORGE_TOOLS_IO_NPY_H
#define OPFORGE_TOOLS_IO_NPY_H

#include "opforge/tools/io/Files.h"
#include "opforge/tools/io/Tensor.h"

namespace opforge::tools {

/// Reads elements of `dtype`, in either byte order and either element order.
Result<Tensor> readNpy(const std::string &path, DType dtype);

/// Whether a file is meant as a .npy file, by its name or its signature.
bool isNpy(const std::string &path, const llvm::MemoryBuffer &file);

/// Reads a mapped file as `preferred` if it holds that type, and otherwise,
/// unless `insists`, as the type that it does hold.
Result<Tensor> readNpy(const std::string &path,
                       std::unique_ptr<llvm::MemoryBuffer> file,
                       std::optional<DType> preferred, bool insists);

/// The element type that NumPy's users call "float16", "uint8" and so on.
std::optional<DType> parseNumpyName(std::string_view name);

/// Writes the storage, as it is.
Status writeNpy(OutputFiles &files, const std::string &path,
                const TensorView &tensor);

} // namespace opforge::tools

#endif // OPFORGE_TOOLS_IO_NPY_H
