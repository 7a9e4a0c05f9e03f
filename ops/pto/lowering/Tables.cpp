#include "opforge/ops/pto/lowering/Tables.h"

#include <fmt/format.h>

#include <map>
#include <ranges>
#include <utility>

using namespace mlir;

namespace opforge::pto {
namespace {

constexpr StringLiteral kExpansion = R"(
// A table says where in the buffer each element of a tile comes from. Its entries are 0 but for some boxes:
// entry `index` is `value`, and each of `count` steps along an axis moves both on.
struct TableAxis { int32_t count = 1, indexStep = 0, valueStep = 0; };
struct TableBox { int32_t index, value; TableAxis x, y, z; };
template <int Size>
struct alignas(32) Table { int32_t entries[Size]; };
template <int Size, int Boxes>
constexpr Table<Size> makeTable(const TableBox (&boxes)[Boxes]) {
  Table<Size> table{};
  for (const TableBox &box : boxes)
    for (int64_t z = 0; z < box.z.count; ++z)
      for (int64_t y = 0; y < box.y.count; ++y)
        for (int64_t x = 0; x < box.x.count; ++x)
          table.entries[box.index + x * box.x.indexStep + y * box.y.indexStep + z * box.z.indexStep] =
              static_cast<int32_t>(box.value + x * box.x.valueStep + y * box.y.valueStep + z * box.z.valueStep);
  return table;
}
)";

/// As above.
struct TableAxis {
  int64_t count = 1;
  int64_t indexStep = 0;
  int64_t valueStep = 0;

  auto operator<=>(const TableAxis &) const = default;
};

struct TableBox {
  int64_t index;
  int64_t value;
  std::vector<TableAxis> axes;
};

/// The values of boxes that have one shape, by their indices.
using AlikeBoxes = std::map<int64_t, int64_t>;

/// The longest progression from the first box through one of the next few.
TableAxis findProgression(const AlikeBoxes &boxes) {
  constexpr size_t kNeighbours = 12;
  auto [index, value] = *boxes.begin();
  TableAxis best;
  for (auto [otherIndex, otherValue] :
       boxes | std::views::drop(1) | std::views::take(kNeighbours)) {
    TableAxis axis{1, otherIndex - index, otherValue - value};
    auto goesOn = [&] {
      auto next = boxes.find(index + axis.count * axis.indexStep);
      return next != boxes.end() &&
             next->second == value + axis.count * axis.valueStep;
    };
    while (std::in_range<int32_t>(axis.valueStep) && goesOn())
      ++axis.count;
    if (axis.count > best.count)
      best = axis;
  }
  return best;
}

/// Greedily: joins entries into rows, those into planes, and those into boxes.
std::vector<TableBox> findBoxes(ArrayRef<int32_t> table) {
  constexpr int kAxes = 3;
  std::map<std::vector<TableAxis>, AlikeBoxes> byShape;
  for (auto [index, value] : llvm::enumerate(table))
    if (value != 0)
      byShape[{}].emplace(index, value);
  for (int round = 0; round < kAxes; ++round) {
    std::map<std::vector<TableAxis>, AlikeBoxes> joined;
    for (auto &[shape, boxes] : byShape) {
      while (!boxes.empty()) {
        auto [index, value] = *boxes.begin();
        TableAxis axis = findProgression(boxes);
        for (int64_t step = 0; step < axis.count; ++step)
          boxes.erase(index + step * axis.indexStep);
        std::vector<TableAxis> longer = shape;
        if (axis.count > 1)
          longer.push_back(axis);
        joined[longer].emplace(index, value);
      }
    }
    byShape = std::move(joined);
  }
  std::vector<TableBox> all;
  for (const auto &[shape, boxes] : byShape)
    for (auto [index, value] : boxes)
      all.push_back({index, value, shape});
  std::ranges::sort(all, {}, &TableBox::index);
  return all;
}

std::string spell(const TableBox &box) {
  std::string text = fmt::format("{{{}, {}", box.index, box.value);
  for (auto [count, indexStep, valueStep] : box.axes)
    text += fmt::format(", {{{}, {}, {}}}", count, indexStep, valueStep);
  return text + "}";
}

std::string wrapItems(ArrayRef<std::string> items) {
  constexpr size_t kLineLength = 116;
  std::string text;
  size_t lineStart = 0;
  for (const std::string &item : items) {
    if (text.empty() || text.size() - lineStart + item.size() > kLineLength) {
      lineStart = text.size();
      text += "\n   ";
    }
    text += " " + item + ",";
  }
  return text;
}

/// Nothing for a table that is irregular, or too long for a compiler's limit on
/// the work of a constant expression.
std::vector<TableBox> tryToShorten(DenseArrayAttr entries) {
  constexpr int64_t kLongest = 1 << 16;
  constexpr int64_t kNumbersInBox = 8;
  auto table = dyn_cast<DenseI32ArrayAttr>(entries);
  if (!table || table.size() > kLongest)
    return {};
  std::vector<TableBox> boxes = findBoxes(table);
  if (kNumbersInBox * std::ssize(boxes) > table.size())
    boxes.clear();
  return boxes;
}

} // namespace

std::string TableNames::pointerTo(DenseArrayAttr entries) {
  std::string name = fmt::format("kTable{}", names.size());
  return fmt::format("(__gm__ int{}_t *)&{}",
                     entries.getElementType().getIntOrFloatBitWidth(),
                     names.try_emplace(entries, name).first->second);
}

std::string TableNames::define() const {
  std::string text;
  bool expands = false;
  for (const auto &[entries, name] : names) {
    std::vector<std::string> items;
    if (std::vector<TableBox> boxes = tryToShorten(entries); !boxes.empty()) {
      for (const TableBox &box : boxes)
        items.push_back(spell(box));
      text += fmt::format(
          "static __gm__ constexpr auto {} = makeTable<{}>({{{}\n}});\n", name,
          entries.getSize(), wrapItems(items));
      expands = true;
      continue;
    }
    auto list = [&](auto numbers) {
      for (int64_t number : numbers.asArrayRef())
        items.push_back(std::to_string(number));
    };
    if (auto words = dyn_cast<DenseI64ArrayAttr>(entries))
      list(words);
    else
      list(cast<DenseI32ArrayAttr>(entries));
    text += fmt::format(
        "alignas(32) static __gm__ const int{}_t {}[] = {{{}\n}};\n",
        entries.getElementType().getIntOrFloatBitWidth(), name,
        wrapItems(items));
  }
  return (expands ? kExpansion.str() : "") + text;
}

} // namespace opforge::pto
