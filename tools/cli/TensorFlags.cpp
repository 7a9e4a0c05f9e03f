#include "opforge/tools/cli/TensorFlags.h"

#include "opforge/registry/support/Text.h"
#include "opforge/tools/io/Npy.h"

#include <llvm/ADT/StringExtras.h>

#include <cmath>

using llvm::StringRef;

namespace opforge::tools {

Result<Shape> parseShape(StringRef text) {
  Error invalid = makeError("the shape is {:?}, expected sizes such as "
                            "1x3x224x224, with ? for an unknown one",
                            text.str());
  StringRef rest = text.trim().ltrim("[(").rtrim(")]").trim();
  if (rest == "*")
    return Shape::unranked();
  Shape shape;
  while (!rest.empty()) {
    int64_t size = 0;
    if (rest.consume_front("?") ||
        (rest.starts_with("-1") && !rest.consumeInteger(10, size) &&
         size == -1))
      shape.append(Dim::unknown());
    else if (size == 0 && !rest.consumeInteger(10, size) && size >= 0)
      shape.append(size);
    else
      return invalid;
    rest = rest.ltrim();
    // Only Python's tuples end with their separator.
    if (!rest.empty() && !rest.consume_front(",") &&
        (!rest.consume_front_insensitive("x") || rest.empty()))
      return invalid;
    rest = rest.ltrim();
  }
  if (Status status = checkLimits({DType::I8, shape}); !status.ok())
    return makeError("the tensor {}", status.error().message);
  return shape;
}

Result<DType> parseDTypeFlag(StringRef name) {
  std::string lower = name.lower();
  if (lower.starts_with("fp"))
    lower.erase(1, 1);
  for (DType dtype : DTypeSet::all().members())
    if (toLower(toString(dtype)) == lower)
      return dtype;
  if (std::optional<DType> dtype = parseNumpyName(lower))
    return *dtype;
  return makeError("--dtype is {:?}, expected {}", name.str(),
                   listAlternatives(DTypeSet::all().members()));
}

Result<LayoutOptions> LayoutFlags::get() const {
  LayoutOptions options{.originFormat = originFormat,
                        .groups = groups,
                        .target = target,
                        .isForCube = cube};
  if (shape.getNumOccurrences() > 0) {
    OPFORGE_ASSIGN(options.shape, parseShape(shape));
  }
  if (c0.getNumOccurrences() > 0)
    options.c0 = c0.getValue();
  return options;
}

bool LayoutFlags::describesTensor() const {
  return !shape.empty() || !originFormat.empty() ||
         c0.getNumOccurrences() > 0 || groups != 1;
}

Status ToleranceFlags::check() const {
  for (const cl::opt<double> *flag : {&rtol, &atol})
    if (!std::isfinite(*flag) || *flag < 0)
      return makeError("--{} is {}, expected a finite number of at least 0",
                       flag->ArgStr.str(), flag->getValue());
  return {};
}

std::optional<Tolerance> ToleranceFlags::get() const {
  if (rtol.getNumOccurrences() + atol.getNumOccurrences() == 0)
    return std::nullopt;
  return Tolerance{rtol, atol};
}

} // namespace opforge::tools
