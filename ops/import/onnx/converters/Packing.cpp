// Pack and Unpack: codes of a few bits, in rows of bytes or words.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Term.h"

#include <bit>

namespace opforge::npu::importer {
namespace {

/// A group of codes is the digits of one number, the lowest first.
struct CodeGroups {
  static Result<CodeGroups> read(Node &node);

  int64_t radix;
  /// radix^0, radix^1 and so on, for each code of a group.
  Ints weights;
  int64_t bits;
};

Result<CodeGroups> CodeGroups::read(Node &node) {
  if (node.hasAttr("bits")) {
    int64_t bits = node.getInt("bits");
    if (bits < 1 || bits > 8)
      return makeError("'bits' is {}, expected 1 to 8", bits);
    if (node.hasAttr("radix") || node.hasAttr("group_size"))
      return makeError("has 'bits' with 'radix' or 'group_size', expected one "
                       "spelling");
    return CodeGroups{int64_t{1} << bits, {1}, bits};
  }
  CodeGroups groups{node.getInt("radix")};
  OPFORGE_ASSIGN(int64_t size, getCount(node, "group_size"));
  if (groups.radix < 2 || groups.radix > 256)
    return makeError("'radix' is {}, expected 2 to 256", groups.radix);
  int64_t power = 1;
  for (int64_t digit = 0; digit < size; ++digit) {
    groups.weights.push_back(power);
    if (llvm::MulOverflow(power, groups.radix, power) != 0)
      return makeError("'radix' is {} and 'group_size' {}, expected a power "
                       "below 2^63",
                       groups.radix, size);
  }
  groups.bits = std::bit_width(static_cast<uint64_t>(power - 1));
  return groups;
}

Term divideUp(const Term &count, int64_t divisor) {
  return (count + (divisor - 1)).apply("FloorDiv", divisor);
}

/// `x`, of rank `rank`, with `count` zeros after each row.
Tensor extendRows(Node &node, const Tensor &x, size_t rank,
                  const Tensor &count) {
  return node.op("Pad",
                 {x, node.concat({node.ints(Ints(2 * rank - 1, 0)), count})});
}

/// Reads each row of `from`-bit fields as `count` fields of `to` bits, in ui64.
Term regroupBits(Node &node, const Tensor &x, size_t rank, int64_t from,
                 int64_t to, const Tensor &count) {
  // The fields of `x` that one of the result may touch.
  int64_t touched = (to + from - 2) / from + 1;
  Tensor rows = extendRows(node, x, rank, node.ints(touched));
  Term start = Term(node, node.countTo(count)) * to;
  Term all(node, node.scalar(0, DType::UI64));
  for (int64_t next = 0; next < touched; ++next) {
    Term index = start / from + next;
    Term place = index * from - start;
    auto shiftOf = [](const Term &by) {
      return by.apply("Maximum", 0).to(DType::UI64);
    };
    Term field = Term(node, node.gather(rows, index, -1)).to(DType::UI64);
    all = all.apply("BitwiseOr",
                    field.apply("LeftShift", shiftOf(place))
                        .apply("RightShift", shiftOf(place.apply("Neg"))));
  }
  return all.apply("BitwiseAnd", (uint64_t{1} << to) - 1);
}

Status checkWordType(std::string_view what, DType dtype) {
  if (dtype != DType::UI8 && dtype != DType::UI32)
    return makeError("{} is {}, expected ui8 or ui32", what, dtype);
  return {};
}

Status convertPack(Node &node) {
  OPFORGE_ASSIGN(CodeGroups groups, CodeGroups::read(node));
  DType word = node.getDType("output_type", DType::UI8);
  OPFORGE_TRY(checkWordType("'output_type'", word));
  OPFORGE_ASSIGN(int64_t axis,
                 node.axisOf(node.input(0), node.getInt("axis", -1)));
  size_t rank = node.input(0).shape().rank();
  auto last = static_cast<int64_t>(rank) - 1;
  Tensor numbers = moveAxis(node, node.input(0), axis, last);
  Term count(node, node.sizeOf(numbers, -1));
  if (int64_t size = std::ssize(groups.weights); size > 1) {
    Term whole = divideUp(count, size);
    Term digits(
        node,
        replaceAxes(node, extendRows(node, numbers, rank, whole * size - count),
                    last, 1, node.concat({whole, node.ints(size)})));
    numbers =
        node.op("ReduceSum", {digits.to(DType::I64) * node.ints(groups.weights),
                              node.ints(-1)});
    count = whole;
  }
  Term words = regroupBits(node, numbers, rank, groups.bits, storageBits(word),
                           divideUp(count * groups.bits, storageBits(word)));
  return node.give(moveAxis(node, words.to(word), last, axis));
}

Status convertUnpack(Node &node) {
  OPFORGE_ASSIGN(CodeGroups groups, CodeGroups::read(node));
  const Tensor &x = node.input(0);
  OPFORGE_ASSIGN(int64_t axis, node.axisOf(x, node.getInt("axis", -1)));
  OPFORGE_TRY(checkWordType("'X'", x.dtype()));
  size_t rank = x.shape().rank();
  auto last = static_cast<int64_t>(rank) - 1;
  int64_t size = std::ssize(groups.weights);
  int64_t wordBits = storageBits(x.dtype());
  Term count(node, node.reshape(node.input(1), node.ints(1)));
  Term whole = divideUp(count, size);
  // This checks that the rows are as long as the codes need.
  Tensor words = replaceAxes(node, moveAxis(node, x, axis, last), last, 1,
                             divideUp(whole * groups.bits, wordBits));
  Term codes = regroupBits(node, words, rank, wordBits, groups.bits, whole);
  if (size > 1) {
    Term position(node, node.countTo(count));
    Term numbers(node, node.gather(codes.to(DType::I64), position / size, -1));
    codes = (numbers / node.gather(node.ints(groups.weights),
                                   position.apply("Mod", size)))
                .apply("Mod", groups.radix);
  }
  return node.give(moveAxis(node, codes.to(DType::UI8), last, axis));
}

} // namespace

void registerPackingConverters(Converters &converters) {
  converters["Pack"] = convertPack;
  converters["Unpack"] = convertUnpack;
}

} // namespace opforge::npu::importer
