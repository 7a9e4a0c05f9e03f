#include "opforge/tools/report/Summary.h"

#include "opforge/registry/support/Text.h"

#include <cmath>

namespace opforge::tools {
namespace {

constexpr int64_t kMostElementsShown = 128;
constexpr int64_t kHeadElements = 8;

std::string describeStatistics(const TensorView &tensor, int64_t count) {
  DType dtype = tensor.desc.dtype;
  struct Extreme {
    Scalar value;
    int64_t index;
  };
  std::optional<Extreme> least;
  std::optional<Extreme> most;
  double sum = 0;
  int64_t notNumbers = 0;
  for (int64_t index = 0; index < count; ++index) {
    Scalar value = decodeScalar(loadElement(tensor.data, index, dtype), dtype);
    if (std::isnan(toDouble(value))) {
      ++notNumbers;
      continue;
    }
    sum += toDouble(value);
    if (!least || value < least->value)
      least = {value, index};
    if (!most || value > most->value)
      most = {value, index};
  }
  std::string text;
  if (least && most)
    text = fmt::format(", min {}, max {}, mean {:.6g}",
                       formatElement(tensor, least->index),
                       formatElement(tensor, most->index),
                       sum / static_cast<double>(count - notNumbers));
  return notNumbers == 0 ? text : fmt::format("{}, {} NaN", text, notNumbers);
}

/// One line for each row, and an empty one between planes.
void printElements(llvm::raw_ostream &stream, const TensorView &tensor,
                   int64_t count) {
  std::vector<std::string> cells;
  size_t width = 0;
  for (int64_t index = 0; index < count; ++index)
    width = std::max(width,
                     cells.emplace_back(formatElement(tensor, index)).size());
  Ints sizes = tensor.desc.storageShape().toSizes();
  sizes.insert(sizes.begin(), 2, 1);
  int64_t rowLength = sizes.back();
  int64_t planeLength = rowLength * sizes[sizes.size() - 2];
  for (int64_t index = 0; index < count; ++index) {
    if (index > 0 && index % planeLength == 0)
      stream << "\n";
    stream << fmt::format("  {:>{}}{}", cells[index], width,
                          (index + 1) % rowLength == 0 ? "\n" : "");
  }
}

} // namespace

std::string formatElement(const TensorView &tensor, int64_t index,
                          bool exactly) {
  DType dtype = tensor.desc.dtype;
  uint64_t bits = loadElement(tensor.data, index, dtype);
  Scalar value = decodeScalar(bits, dtype);
  int digits = 6;
  if (exactly && storageBits(dtype) >= 32)
    digits = dtype == DType::F64 ? 17 : 9;
  if (kindOf(dtype) == DTypeKind::Complex)
    return fmt::format("{:.{}g}{:+.{}g}j", toDouble(value), digits,
                       toDouble(decodeScalar(bits >> 32, DType::F32)), digits);
  return kindOf(dtype) == DTypeKind::Float
             ? fmt::format("{:.{}g}", toDouble(value), digits)
             : toString(value);
}

void printSummary(llvm::raw_ostream &stream, const std::string &title,
                  const TensorView &tensor) {
  int64_t count = tensor.desc.numStored();
  bool hasStatistics =
      count > 1 && kindOf(tensor.desc.dtype) != DTypeKind::Complex;
  stream << fmt::format("{}: {}{}\n", escapeControls(title), tensor.desc,
                        hasStatistics ? describeStatistics(tensor, count) : "");
  if (count <= kMostElementsShown)
    return printElements(stream, tensor, count);
  for (int64_t index = 0; index < kHeadElements; ++index)
    stream << "  " << formatElement(tensor, index);
  stream << "  ...\n";
}

} // namespace opforge::tools
