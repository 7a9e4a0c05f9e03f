#include "opforge/ops/host/codegen/LibraryObject.h"

#include "opforge/ops/host/codegen/CompiledProgram.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace opforge::npu {
namespace {

constexpr uint64_t kAlignment = 64;
constexpr llvm::StringLiteral kDataSymbol = "opforge_data";

/// An assembler directive, because LLVM takes seconds and gigabytes over a
/// large constant. Linkers put .lrodata last, so its size takes no code out of
/// reach.
std::string includeBinary(llvm::StringRef path) {
  std::string escaped;
  llvm::raw_string_ostream(escaped).write_escaped(path);
  return fmt::format(
      ".section .lrodata, \"a\"\n.balign {}\n{}:\n.incbin \"{}\"\n", kAlignment,
      kDataSymbol.str(), escaped);
}

} // namespace

LibraryData::LibraryData(const StoredProgram &stored)
    : outlinedCount(stored.program.calls.size()) {
  llvm::DenseMap<std::pair<const void *, int64_t>, uint64_t> offsets;
  description = writeDescription(stored, [&](const Program::Slot &slot) {
    int64_t bytes = slot.type.numBytes();
    auto [place, isNew] =
        offsets.try_emplace({slot.constant, bytes}, constantsBytes);
    if (isNew) {
      constants.emplace_back(reinterpret_cast<const char *>(slot.constant),
                             bytes);
      constantsBytes += llvm::alignTo(bytes, kAlignment);
    }
    return place->second;
  });
}

void LibraryData::writeConstants(llvm::raw_ostream &stream) const {
  for (llvm::StringRef constant : constants)
    (stream << constant)
        .write_zeros(llvm::alignTo(constant.size(), kAlignment) -
                     constant.size());
}

void LibraryData::write(llvm::raw_ostream &stream) const {
  writeConstants(stream);
  stream << description;
}

Result<Object> LibraryData::emit(llvm::StringRef function,
                                 llvm::StringRef path) const {
  llvm::LLVMContext context;
  llvm::Module code("library", context);
  llvm::IRBuilder<> builder(context);
  code.setModuleInlineAsm(includeBinary(path));
  auto addressOf = [&](llvm::StringRef symbol) {
    return code.getOrInsertGlobal(symbol, builder.getInt8Ty());
  };
  llvm::Constant *data = addressOf(kDataSymbol);
  llvm::Constant *outlined = llvm::ConstantPointerNull::get(builder.getPtrTy());
  if (outlinedCount > 0)
    outlined = addressOf(kOutlinedSymbol);
  // The fields of an OpforgeLibrary.
  llvm::Constant *fields = llvm::ConstantStruct::getAnon(
      {builder.getInt64(OpforgeLibrary::kMagic),
       llvm::ConstantExpr::getGetElementPtr(builder.getInt8Ty(), data,
                                            builder.getInt64(constantsBytes)),
       builder.getInt64(description.size()), data,
       builder.getInt64(constantsBytes), addressOf(kEntrySymbol), outlined,
       builder.getInt64(outlinedCount)});
  llvm::GlobalVariable *library =
      code.getOrInsertGlobal("opforge_fields", fields->getType());
  library->setInitializer(fields);
  library->setConstant(true);
  library->setLinkage(llvm::GlobalValue::PrivateLinkage);

  auto *getter = llvm::Function::Create(
      llvm::FunctionType::get(builder.getPtrTy(), false),
      llvm::GlobalValue::ExternalLinkage, function, code);
  builder.SetInsertPoint(llvm::BasicBlock::Create(context, "", getter));
  builder.CreateRet(library);
  return emitObject(code, Cpu::Generic, Effort::None);
}

} // namespace opforge::npu
