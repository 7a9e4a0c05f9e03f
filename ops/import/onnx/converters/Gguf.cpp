// DequantizePacked: the block formats of GGUF files, as formulas on their
// bytes.

#include "opforge/ops/import/onnx/Converters.h"
#include "opforge/ops/import/onnx/common/Term.h"

namespace opforge::npu::importer {
namespace {

/// The fields of a matrix of bytes that has a block in each row. Offsets count
/// bytes, and each result has a row for each block.
class GgufBlocks {
public:
  GgufBlocks(Node &node, Tensor bytes) : node(node), bytes(std::move(bytes)) {}

  Term unsignedAt(int64_t offset, int64_t count) const {
    return {node, node.slice(bytes, offset, offset + count, 1)};
  }
  Term signedAt(int64_t offset, int64_t count) const {
    return unsignedAt(offset, count).to(DType::I8).to(DType::F32);
  }
  /// An f16 or an f32, as f32.
  Term floatAt(int64_t offset, DType dtype = DType::F16) const {
    DType word = dtype == DType::F16 ? DType::UI16 : DType::UI32;
    Term bits = unsignedAt(offset, 1).to(word);
    for (int64_t byte = 1; byte < storageBits(dtype) / 8; ++byte)
      bits = bits +
             unsignedAt(offset + byte, 1).to(word).apply("LeftShift", 8 * byte);
    return Term(node, node.op("Bitcast", Tensor(bits), {{"type", dtype}}))
        .to(DType::F32);
  }

  /// The fields of `count` bytes, in runs of `run` bytes: the lowest `bits` of
  /// each byte of a run, then the next lowest, and so on.
  Term fieldsAt(int64_t offset, int64_t count, int64_t bits,
                int64_t run) const {
    llvm::SmallVector<Scalar> shifts;
    for (int64_t shift = 0; shift < 8; shift += bits)
      shifts.emplace_back(shift);
    Term runs(node, replaceAxes(node, unsignedAt(offset, count), 1, 1,
                                node.ints({-1, 1, run})));
    Term fields = runs.apply("RightShift",
                             node.constant(DType::UI8, {8 / bits, 1}, shifts))
                      .apply("BitwiseAnd", (1 << bits) - 1);
    return Term(node, replaceAxes(node, fields, 1, 3, node.ints(-1)))
        .to(DType::F32);
  }

  /// Each element of a row `times` times.
  Term repeat(const Term &x, int64_t times) const {
    Tensor copies =
        node.op("Tile", {x.unsqueeze({2}), node.ints({1, 1, times})});
    return {node, replaceAxes(node, copies, 1, 2, node.ints(-1))};
  }
  Term join(const Term &first, const Term &second) const {
    return {node, node.concat({first, second}, 1)};
  }
  Term part(const Term &x, int64_t first, int64_t count) const {
    return {node, node.slice(x, first, first + count, 1)};
  }
  Term lookUp(llvm::ArrayRef<Scalar> table, const Term &codes) const {
    return {node,
            node.gather(node.constant(DType::F32, std::ssize(table), table),
                        codes.to(DType::I32))};
  }

private:
  Node &node;
  Tensor bytes;
};

using Blocks = const GgufBlocks &;

Term fiveBitCodes(Blocks b, int64_t offset) {
  return b.fieldsAt(offset + 4, 16, 4, 16) + b.fieldsAt(offset, 4, 1, 1) * 16;
}

/// Four bits that are denser near zero.
Term unevenCodes(Blocks b, int64_t offset, int64_t count) {
  return b.lookUp({-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53,
                   69, 89, 113},
                  b.fieldsAt(offset, count, 4, 16));
}

/// Twice the number that an f4E2M1FN stands for.
Term doubledFloat4(Blocks b, const Term &codes) {
  return b.lookUp({0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12},
                  codes);
}

/// Eight scales and eight minima of 6 bits. The first four of each are the low
/// bits of a byte. The others have a nibble, and that byte's two top bits.
Term scaleEightParts(Blocks b, const Term &codes) {
  auto sixBits = [&](int64_t offset, int64_t nibble) {
    Term byte = b.unsignedAt(offset, 4);
    return b.join(byte.apply("BitwiseAnd", 63).to(DType::F32),
                  b.part(b.fieldsAt(12, 4, 4, 4), 4 * nibble, 4) +
                      byte.apply("RightShift", 6).to(DType::F32) * 16);
  };
  return codes * b.repeat(b.floatAt(0) * sixBits(4, 0), 32) -
         b.repeat(b.floatAt(2) * sixBits(8, 1), 32);
}

Term decodeQ2K(Blocks b) {
  Term nibbles = b.fieldsAt(0, 16, 4, 16);
  return b.fieldsAt(16, 64, 2, 32) *
             b.repeat(b.floatAt(80) * b.part(nibbles, 0, 16), 16) -
         b.repeat(b.floatAt(82) * b.part(nibbles, 16, 16), 16);
}

Term decodeQ3K(Blocks b) {
  Term scales = b.fieldsAt(96, 8, 4, 8) + b.fieldsAt(104, 4, 2, 4) * 16 - 32;
  Term codes = b.fieldsAt(32, 64, 2, 32) + b.fieldsAt(0, 32, 1, 32) * 4 - 4;
  return codes * b.repeat(b.floatAt(108) * scales, 16);
}

Term decodeQ6K(Blocks b) {
  Term codes = b.fieldsAt(0, 128, 4, 64) + b.fieldsAt(128, 64, 2, 32) * 16 - 32;
  return codes * b.repeat(b.floatAt(208) * b.signedAt(192, 16), 16);
}

Term decodeIq4Xs(Blocks b) {
  Term scales = b.fieldsAt(4, 4, 4, 1) + b.fieldsAt(2, 2, 2, 1) * 16 - 32;
  return unevenCodes(b, 8, 128) * b.repeat(b.floatAt(0) * scales, 32);
}

/// The scale is 2^(byte - 127).
Term decodeMxFp4(Blocks b) {
  std::vector<Scalar> halves;
  halves.reserve(256);
  for (int byte = 0; byte < 256; ++byte)
    halves.emplace_back(std::ldexp(1.0, byte - 128));
  return doubledFloat4(b, b.fieldsAt(1, 16, 4, 16)) *
         b.lookUp(halves, b.unsignedAt(0, 1));
}

struct GgufFormat {
  std::string_view name;
  int64_t elements;
  int64_t bytes;
  /// Null if only the shape is known.
  Term (*decode)(Blocks) = nullptr;
};

constexpr auto kGgufFormats = std::to_array<GgufFormat>({
    {"gguf:q4_0", 32, 18,
     [](Blocks b) { return (b.fieldsAt(2, 16, 4, 16) - 8) * b.floatAt(0); }},
    {"gguf:q4_1", 32, 20,
     [](Blocks b) {
       return b.fieldsAt(4, 16, 4, 16) * b.floatAt(0) + b.floatAt(2);
     }},
    {"gguf:q5_0", 32, 22,
     [](Blocks b) { return (fiveBitCodes(b, 2) - 16) * b.floatAt(0); }},
    {"gguf:q5_1", 32, 24,
     [](Blocks b) { return fiveBitCodes(b, 4) * b.floatAt(0) + b.floatAt(2); }},
    {"gguf:q8_0", 32, 34,
     [](Blocks b) { return b.signedAt(2, 32) * b.floatAt(0); }},
    {"gguf:q8_1", 32, 36,
     [](Blocks b) { return b.signedAt(4, 32) * b.floatAt(0); }},
    {"gguf:q2_k", 256, 84, decodeQ2K},
    {"gguf:q3_k", 256, 110, decodeQ3K},
    {"gguf:q4_k", 256, 144,
     [](Blocks b) { return scaleEightParts(b, b.fieldsAt(16, 128, 4, 32)); }},
    {"gguf:q5_k", 256, 176,
     [](Blocks b) {
       return scaleEightParts(b, b.fieldsAt(48, 128, 4, 32) +
                                     b.fieldsAt(16, 32, 1, 32) * 16);
     }},
    {"gguf:q6_k", 256, 210, decodeQ6K},
    {"gguf:q8_k", 256, 292,
     [](Blocks b) { return b.signedAt(4, 256) * b.floatAt(0, DType::F32); }},
    {"gguf:iq4_nl", 32, 18,
     [](Blocks b) { return unevenCodes(b, 2, 16) * b.floatAt(0); }},
    {"gguf:iq4_xs", 256, 136, decodeIq4Xs},
    {"gguf:tq2_0", 256, 66,
     [](Blocks b) { return (b.fieldsAt(0, 64, 2, 32) - 1) * b.floatAt(64); }},
    {"gguf:mxfp4", 32, 17, decodeMxFp4},
    {"gguf:q1_0", 128, 18,
     [](Blocks b) { return (b.fieldsAt(2, 16, 1, 1) * 2 - 1) * b.floatAt(0); }},
    {"gguf:q2_0", 64, 18,
     [](Blocks b) { return (b.fieldsAt(2, 16, 2, 1) - 1) * b.floatAt(0); }},
    {"gguf:nvfp4", 64, 36},
    {"gguf:tq1_0", 256, 54},
    {"gguf:iq1_s", 256, 50},
    {"gguf:iq1_m", 256, 56},
    {"gguf:iq2_xxs", 256, 66},
    {"gguf:iq2_xs", 256, 74},
    {"gguf:iq2_s", 256, 82},
    {"gguf:iq3_xxs", 256, 98},
    {"gguf:iq3_s", 256, 110},
});

Status convertDequantizePacked(Node &node) {
  std::string name = node.getString("format");
  Ints sizes = node.getInts("shape");
  DType dtype = node.getDType("output_dtype", DType::F32);
  OPFORGE_ASSIGN(Tensor x, inputOfRank(node, 0, "x", {1}));
  const auto *format = std::ranges::find(kGgufFormats, name, &GgufFormat::name);
  if (format == kGgufFormats.end())
    return makeError(R"('format' is {:?}, expected one such as "gguf:q4_0")",
                     name);
  if (sizes.empty() || std::ranges::min(sizes) < 0 ||
      sizes.back() % format->elements != 0)
    return makeError("'shape' is {}, expected sizes of which the last is a "
                     "multiple of {}",
                     sizes, format->elements);
  TensorDesc result{dtype, Shape::fromSizes(sizes)};
  if (Status status = checkLimits(result); !status.ok())
    return makeError("its result {}", status.error().message);
  int64_t blocks = result.numStored() / format->elements;
  if (x.dtype() != DType::UI8 ||
      (x.shape()[0] == blocks * format->bytes).isRefuted())
    return makeError("'x' is {}, expected ui8[{}] for the shape {}", x.desc,
                     blocks * format->bytes, sizes);
  if (!format->decode) {
    node.cannotRun("the format {:?} is not supported", name);
    return node.give(
        node.op("Fill", {node.ints(sizes), node.scalar(0, dtype)}));
  }
  Term y = format->decode(
      {node, node.reshape(x, node.ints({blocks, format->bytes}))});
  return node.give(node.reshape(y.to(dtype), node.ints(sizes)));
}

} // namespace

void registerGgufConverters(Converters &converters) {
  converters["DequantizePacked"] = convertDequantizePacked;
}

} // namespace opforge::npu::importer
