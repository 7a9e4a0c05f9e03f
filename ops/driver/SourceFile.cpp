#include "opforge/ops/driver/SourceFile.h"

#include <llvm/Support/ConvertUTF.h>

namespace opforge::driver {

using OwnedBuffer = std::unique_ptr<llvm::MemoryBuffer>;

static Result<OwnedBuffer> checkRead(const std::string &path,
                                     llvm::ErrorOr<OwnedBuffer> buffer) {
  if (!buffer)
    return makeError("cannot read '{}': {}", path, buffer.getError().message());
  return std::move(*buffer);
}

Result<OwnedBuffer> readFile(const std::string &path) {
  return checkRead(
      path, llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                        /*RequiresNullTerminator=*/false));
}

Result<OwnedBuffer> readSource(const std::string &path,
                               std::optional<std::string_view> contents) {
  OPFORGE_ASSIGN(
      OwnedBuffer buffer,
      contents ? llvm::MemoryBuffer::getMemBufferCopy(*contents, path)
               : checkRead(path, llvm::MemoryBuffer::getFileOrSTDIN(path)));
  llvm::StringRef text = buffer->getBuffer();
  if (llvm::hasUTF16ByteOrderMark({text.data(), text.size()}))
    return makeError("'{}' is saved as UTF-16, expected UTF-8", path);
  if (text.consume_front("\xEF\xBB\xBF"))
    return llvm::MemoryBuffer::getMemBufferCopy(text,
                                                buffer->getBufferIdentifier());
  return buffer;
}

} // namespace opforge::driver
