#include "opforge/tools/cli/Arguments.h"

#include "opforge/ops/driver/Diagnostics.h"
#include "opforge/ops/driver/DimBounds.h"
#include "opforge/ops/driver/Graph.h"
#include "opforge/ops/host/Slots.h"
#include "opforge/ops/ir/Adapter.h"
#include "opforge/ops/ir/LaunchOps.h"
#include "opforge/registry/support/Text.h"
#include "opforge/tools/io/Npy.h"

#include <llvm/Support/FileSystem.h>

#include <random>

using namespace mlir;

namespace opforge::tools {
namespace {

/// The size that a random input gets for each `?`, or the nearest within its
/// bounds.
constexpr int64_t kRandomDimSize = 8;

/// A path for each parameter, where one was given.
using Paths = std::vector<std::optional<std::string>>;

std::string listNames(ArrayRef<Parameter> parameters) {
  return parameters.empty()
             ? "none"
             : fmt::to_string(fmt::join(
                   llvm::map_to_vector(parameters,
                                       [](const Parameter &parameter) {
                                         return parameter.name;
                                       }),
                   ", "));
}

Result<Paths> matchInputs(ArrayRef<Parameter> parameters,
                          ArrayRef<std::string> inputs) {
  if (inputs.size() > parameters.size())
    return makeError("got {}, expected {} (for the arguments: {})",
                     countOf(inputs.size(), "--input file"), parameters.size(),
                     listNames(parameters));
  Paths paths(parameters.size());
  std::vector<std::string> positional;
  for (const std::string &input : inputs) {
    auto [name, path] = StringRef(input).split('=');
    const auto *parameter =
        std::ranges::find(parameters, name.ltrim('%'), &Parameter::name);
    if (!path.empty() && parameter != parameters.end()) {
      std::optional<std::string> &slot = paths[parameter - parameters.begin()];
      if (slot)
        return makeError("argument '{}' is given twice, expected one --input",
                         parameter->name);
      slot = path;
    } else if (!path.empty() && !name.contains('/') &&
               !llvm::sys::fs::exists(input)) {
      return makeError("--input names the argument '{}', expected one of: {}",
                       name.str(), listNames(parameters));
    } else {
      positional.push_back(input);
    }
  }
  for (const std::string &path : positional)
    *llvm::find(paths, std::nullopt) = path;
  return paths;
}

Result<Tensor> readArgument(const Parameter &parameter,
                            const std::string &path) {
  OPFORGE_ASSIGN(Tensor tensor, readNpy(path, parameter.type.dtype));
  Result<TensorDesc> desc = asArgument(tensor.view.desc, parameter.type);
  if (!desc.ok())
    return makeError("'{}' {}", path, desc.error().message);
  tensor.view.desc = *desc;
  return tensor;
}

/// Floats are uniform in [-1, 1], and integers from 0 to 7, which every type
/// holds.
uint64_t randomElement(DType dtype, std::mt19937_64 &random) {
  switch (kindOf(dtype)) {
  case DTypeKind::Bool:
    return random() % 2;
  case DTypeKind::Float:
    return *encodeScalar(std::uniform_real_distribution<double>(-1, 1)(random),
                         dtype);
  case DTypeKind::Complex: {
    uint64_t real = randomElement(DType::F32, random);
    return real | randomElement(DType::F32, random) << 32;
  }
  default:
    return random() % 8;
  }
}

Result<Tensor> randomArgument(const Parameter &parameter,
                              std::mt19937_64 &random) {
  TensorDesc desc = parameter.type;
  if (parameter.decidesShape || !desc.shape.hasRank())
    return makeError("{}, so it cannot be random; expected --input {}=FILE",
                     parameter.decidesShape ? "its value decides a shape"
                                            : "its rank is unknown",
                     parameter.name);
  if (!desc.shape.isStatic()) {
    for (size_t axis = 0; axis < desc.shape.rank(); ++axis)
      if (!desc.shape[axis].isConstant())
        desc.shape[axis] =
            std::max(std::min(kRandomDimSize, parameter.bounds[axis].max),
                     parameter.bounds[axis].min);
    if (desc.blocking) {
      OPFORGE_ASSIGN(desc, TensorDesc::inLayout(desc.dtype, desc.shape,
                                                desc.blocking->layout));
    }
    OPFORGE_TRY(checkLimits(desc));
    driver::printMessage(llvm::errs(), DiagnosticSeverity::Note, "",
                         fmt::format("the random '{}' has shape {}",
                                     parameter.name, desc.shape));
  }
  OPFORGE_ASSIGN(Buffer buffer, Buffer::allocate(desc.numBytes()));
  // Encoding a float is slow, so a large tensor draws its elements from a pool.
  constexpr int64_t kPoolSize = 1 << 14;
  int64_t count = desc.numStored();
  std::vector<uint64_t> pool(std::min(count, kPoolSize));
  std::ranges::generate(pool,
                        [&] { return randomElement(desc.dtype, random); });
  for (int64_t index = 0; index < count; ++index)
    storeElement(buffer.data(), index, desc.dtype,
                 pool[count < kPoolSize ? index : random() % kPoolSize]);
  return Tensor::owning(std::move(desc), std::move(buffer));
}

} // namespace

Result<std::vector<Parameter>> readParameters(func::FuncOp function) {
  std::vector<Parameter> parameters;
  std::vector<std::vector<Interval>> bounds = driver::readDimBounds(function);
  // One launch may read every argument.
  std::map<Operation *, std::optional<npu::OperatorUse>> uses;
  for (BlockArgument argument : function.getArguments()) {
    Result<TensorDesc> type = npu::describeSlot(argument.getType());
    if (!type.ok())
      return makeError("argument '{}' {}", npu::nameOf(argument),
                       type.error().message);
    Parameter &parameter =
        parameters.emplace_back(npu::nameOf(argument), *type);
    parameter.bounds = std::move(bounds[argument.getArgNumber()]);
    Operation *first = nullptr;
    for (OpOperand &use : argument.getUses()) {
      auto launch = dyn_cast<npu::LaunchOp>(use.getOwner());
      if (!launch || launch->getBlock() != argument.getOwner())
        continue;
      auto [known, isNew] = uses.try_emplace(launch);
      if (isNew) {
        OPFORGE_ASSIGN(known->second, npu::OperatorUse::fromTypes(launch));
      }
      parameter.decidesShape |= known->second->getContext()
                                    .getDef()
                                    .inputAt(use.getOperandNumber())
                                    .needsValue;
      if (!first || launch->isBeforeInBlock(first)) {
        first = launch;
        parameter.reader = launch.getOperatorName();
      }
    }
  }
  return parameters;
}

std::vector<std::string> namesIn(ArrayRef<std::string> inputs) {
  std::vector<std::string> names;
  for (StringRef input : inputs)
    if (auto [name, path] = input.split('='); !path.empty())
      names.push_back(name.ltrim('%').str());
  return names;
}

void spareInputs(ArrayRef<std::string> inputs, OutputFiles &files) {
  for (StringRef input : inputs)
    for (StringRef path : {input, input.split('=').second})
      files.spare(path.str(), "an input");
}

Result<std::vector<Tensor>>
loadArguments(ArrayRef<Parameter> parameters, ArrayRef<std::string> inputs,
              llvm::function_ref<Result<Tensor>(size_t)> supply) {
  OPFORGE_ASSIGN(Paths paths, matchInputs(parameters, inputs));
  std::vector<Tensor> tensors;
  for (auto [index, parameter, path] : llvm::enumerate(parameters, paths)) {
    if (!path && !supply)
      return makeError("argument '{}' ({}) has no value, expected --input "
                       "{}=FILE or --random-inputs",
                       parameter.name, parameter.type, parameter.name);
    Result<Tensor> tensor =
        path ? readArgument(parameter, *path) : supply(index);
    if (!tensor.ok())
      return makeError(
          "argument '{}'{}: {}", parameter.name,
          parameter.reader.empty() ? "" : ", an input of " + parameter.reader,
          tensor.error().message);
    tensors.push_back(*std::move(tensor));
  }
  return tensors;
}

Result<std::vector<Tensor>> loadArguments(ArrayRef<Parameter> parameters,
                                          ArrayRef<std::string> inputs,
                                          std::optional<uint64_t> seed) {
  if (!seed)
    return loadArguments(parameters, inputs, nullptr);
  std::mt19937_64 random(*seed);
  return loadArguments(parameters, inputs, [&](size_t index) {
    return randomArgument(parameters[index], random);
  });
}

} // namespace opforge::tools
