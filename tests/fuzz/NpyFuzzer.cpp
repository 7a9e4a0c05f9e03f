// A .npy file is refused with a message, or all its elements can be read.

#include "Fuzzer.h"

#include "opforge/tools/io/Npy.h"
#include "opforge/tools/report/Summary.h"

void opforge::fuzzing::fuzz(std::string_view input) {
  // The types that a file holds under another name.
  for (DType preferred : {DType::F32, DType::BF16, DType::F8E5M2, DType::I4}) {
    Result<tools::Tensor> tensor =
        tools::readNpy("x.npy", llvm::MemoryBuffer::getMemBufferCopy(input),
                       preferred, /*insists=*/false);
    if (tensor.ok())
      tools::printSummary(llvm::nulls(), "x", tensor->view);
    else
      require(!tensor.error().message.empty(), "refused without a message");
  }
}
