// The shape and tiling rules of convolutions, pools and matrix products.

#include "opforge/registry/symbolic/Symbols.h"

#include "Support.h"

namespace opforge::test {
namespace {

/// `infer` on f32 inputs of these sizes.
std::string inferF32(const char *op, const std::vector<Ints> &sizes,
                     const Attributes &attributes = {}) {
  std::vector<TensorDesc> inputs;
  inputs.reserve(sizes.size());
  for (const Ints &each : sizes)
    inputs.push_back(tensor(F32, each));
  return infer(op, inputs, attributes);
}

const Attributes::Map::value_type kSameUpper{"auto_pad",
                                             std::string("SAME_UPPER")};
const Attributes::Map::value_type kStride2{"strides", Ints{2, 2}};
const Attributes::Map::value_type kTwoGroups{"groups", number(int64_t{2})};

TEST(ConvShape, KnowsWhatItCan) {
  EXPECT_EQ(
      inferF32("Conv2D", {{-1, 3, 224, -1}, {64, 3, 7, 7}},
               {{"strides", Ints{1, 1, 2, 2}}, {"pads", Ints{3, 3, 3, 3}}}),
      "f32[?, 64, 112, ?]");
  EXPECT_EQ(inferF32("Conv3D", {{-2}, {-2}, {5}}), "f32[?, 5, ?, ?, ?]");
  EXPECT_EQ(inferF32("Conv2D", {{1, 3, 9, 0}, {-2}}, {kSameUpper, kStride2}),
            "f32[1, ?, 5, 0]");
  EXPECT_EQ(inferF32("Conv2DTranspose", {{1, 4, -1, 3}, {4, 3, 3, 3}},
                     {kTwoGroups, {"output_shape", Ints{10, 8}}}),
            "f32[1, 6, 10, 8]");
}

TEST(ConvShape, RefusesBadOperands) {
  EXPECT_EQ(inferF32("Conv2D", {{1, 3, 8}, {-2}}),
            "'x' has rank 3, expected 4");
  EXPECT_EQ(inferF32("Conv3D", {{-2}, {1, 1, 1, 1}}),
            "'filter' has rank 4, expected 5");
  EXPECT_EQ(
      inferF32("Conv2D", {{1, 3, 8, 8}, {4, 3, 1, 1}}, {kTwoGroups}),
      "'x' has 3 channels, expected 6 (axis 1 of 'filter' times 'groups')");
  EXPECT_EQ(inferF32("Conv2DTranspose", {{1, 3, 8, 8}, {4, 3, 1, 1}}),
            "'x' has 3 channels, expected 4 (axis 0 of 'filter')");
  EXPECT_EQ(
      inferF32("Conv2D", {{-2}, {5, 3, 1, 1}}, {kTwoGroups}),
      "axis 0 of 'filter' has size 5, expected a multiple of 2 ('groups')");
  EXPECT_EQ(inferF32("Conv2D", {{-2}, {5, 3, 1, 0}}),
            "axis 3 of 'filter' has size 0, expected at least 1");
  EXPECT_EQ(inferF32("Conv2D", {{-2}, {5, 3, 1, 1}, {4}}),
            "'bias' has size 4, expected 5");
  EXPECT_EQ(inferF32("Conv2D", {{-2}, {-2}, {1, 4}}),
            "'bias' has rank 2, expected 1");
  EXPECT_EQ(inferF32("Conv2D", {{1, 1, 8, 4}, {1, 1, 3, 3}},
                     {{"dilations", Ints{2, 2}}}),
            "axis 3 of 'x' has size 4, expected room for a window that spans 5 "
            "once it is padded by (0, 0)");
  EXPECT_EQ(inferF32("Conv2DTranspose", {{1, 1, 0, 4}, {-2}}),
            "axis 2 of 'x' has size 0, expected at least 1");
  EXPECT_EQ(infer("Conv2D", {tensor(F32, {-2}), tensor(F16, {-2})}),
            "'filter' has element type f16, expected f32 (that of 'x')");
  EXPECT_EQ(infer("Conv2D", {tensor(F64, {-2}), tensor(F64, {-2})}),
            "'x' has element type f64, expected f16, bf16 or f32");
}

TEST(ConvShape, RefusesBadAttributes) {
  auto with = [](const Attributes &attributes) {
    return inferF32("Conv2DTranspose", {{1, 1, 2, 1 << 30}, {1, 1, 2, 2}},
                    attributes);
  };
  EXPECT_EQ(with({{"groups", number(int64_t{0})}}),
            "'groups' is 0, expected at least 1");
  EXPECT_EQ(with({{"strides", Ints{2, 1, 2, 2}}}),
            "'strides' is [2, 1, 2, 2], expected 2 entries");
  EXPECT_EQ(with({{"dilations", Ints{1, 0}}}),
            "'dilations' has the entry 0, expected 1 to 2147483647");
  EXPECT_EQ(with({{"pads", Ints{1, 1}}}),
            "'pads' is [1, 1], expected 4 entries");
  EXPECT_EQ(with({{"output_padding", Ints{-1, 0}}}),
            "'output_padding' has the entry -1, expected 0 to 2147483647");
  EXPECT_EQ(with({{"pads", Ints{1, 0, 0, 0}}, kSameUpper}),
            "'pads' is [1, 0, 0, 0], expected zeros, since 'auto_pad' decides "
            "the padding");
  EXPECT_EQ(with({{"pads", Ints{2, 2, 0, 0}}}),
            "axis 2: 'pads' crops 4 from the result, expected at most its 3");
  EXPECT_THAT(
      with({{"strides", Ints{1, 1 << 30}}, {"output_shape", Ints{1, 1}}}),
      HasSubstr("expected at most 2^52"));
}

TEST(PoolShape, RefusesBadAttributes) {
  EXPECT_EQ(inferF32("AvgPool3D", {{-2}}, {{"ksize", Ints{2, 2}}}),
            "'ksize' is [2, 2], expected 3 entries");
  EXPECT_EQ(
      inferF32("MaxPoolWithArgmax", {{-2}},
               {{"ksize", Ints{2, 2}}, {"storage_order", number(int64_t{2})}}),
      "'storage_order' is 2, expected 0 or 1");
}

TEST(WindowShape, GivesShortExpressions) {
  Symbols symbols;
  Dim height = symbols.add("H", SymbolKind::NamedDim);
  Dim width = symbols.add("W", SymbolKind::NamedDim);
  TensorDesc x{F32, {1, 4, height, width}};
  TensorDesc filter = tensor(F32, {4, 4, 3, 3});
  EXPECT_EQ(infer("Conv2D", {x, filter}, {kStride2, kSameUpper}),
            "f32[1, 4, (H + 1) // 2, (W + 1) // 2]");
  EXPECT_EQ(infer("Conv2D", {x, filter}, {{"pads", Ints{1, 1, 0, 0}}}),
            "f32[1, 4, H, W - 2]");
  EXPECT_EQ(infer("Conv2DTranspose", {x, filter},
                  {kStride2,
                   {"pads", Ints{1, 1, 1, 1}},
                   {"output_padding", Ints{1, 0}}}),
            "f32[1, 4, 2 * H, 2 * W - 1]");
  EXPECT_EQ(infer("MaxPool", {x},
                  {{"ksize", Ints{3, 1}}, kStride2, {"ceil_mode", true}}),
            "f32[1, 4, H // 2, (W + 1) // 2]");
}

TEST(MatMulShape, BroadcastsAsNumPyDoes) {
  EXPECT_EQ(inferF32("MatMul", {{3, 2}, {-2}, {7}}, {{"transpose_x1", true}}),
            "f32[2, 7]");
  EXPECT_EQ(
      inferF32("BatchMatMul", {{5, 1, 2, 3}, {-1, 4, 3}}, {{"adj_x2", true}}),
      "f32[5, ?, 2, 4]");
  EXPECT_EQ(inferF32("BatchMatMul", {{3}, {5, 3, 4}}), "f32[5, 4]");
  EXPECT_EQ(inferF32("BatchMatMul", {{3}, {3}}), "f32[]");
  EXPECT_EQ(inferF32("BatchMatMul", {{-2}, {3, 4}}), "f32[*]");
  EXPECT_EQ(
      infer("MatMulInteger", {tensor(UI8, {-1, 2, 3}), tensor(I8, {3, 4})}),
      "i32[?, 2, 4]");
}

TEST(MatMulShape, ChecksZeroPoints) {
  auto withZeroPoints = [](const TensorDesc &left, const TensorDesc &right) {
    return infer("MatMulInteger",
                 {tensor(UI8, {5, 2, 3}), tensor(I8, {3, 4}), left, right});
  };
  TensorDesc scalar = tensor(I8, {});
  EXPECT_EQ(withZeroPoints(tensor(UI8, {5, 2, 1}), tensor(I8, {-1})),
            "i32[5, 2, 4]");
  EXPECT_EQ(withZeroPoints(scalar, scalar),
            "'x1_zero_point' has element type i8, expected ui8 (that of 'x1')");
  EXPECT_EQ(withZeroPoints(tensor(UI8, {3}), scalar),
            "'x1_zero_point' has shape [3], expected one element, [2] or the "
            "last axes of [5, 2, 1]");
  EXPECT_EQ(withZeroPoints(tensor(UI8, {}), tensor(I8, {1, 1, 4})),
            "'x2_zero_point' has rank 3, expected at most 2");
}

TEST(MatMulShape, RefusesBadOperands) {
  EXPECT_EQ(inferF32("MatMul", {{1, 2, 3}, {3, 4}}),
            "'x1' has rank 3, expected 2");
  EXPECT_EQ(inferF32("BatchMatMul", {{3}, {}}),
            "'x2' has rank 0, expected at least 1");
  EXPECT_EQ(inferF32("MatMul", {{2, 3}, {4, 3}}),
            "axis 1 of 'x1' has size 3 and axis 0 of 'x2' has 4, expected them "
            "equal");
  EXPECT_EQ(inferF32("BatchMatMul", {{2, 1, 1}, {3, 1, 1}}),
            "batch axis 0 has size 2 in 'x1' and 3 in 'x2', expected them "
            "equal or one of them 1");
  EXPECT_EQ(inferF32("BatchMatMul", {{2, 3}, {3}, {2}}),
            "'bias' has size 2, expected 1");
}

TEST(MatMulPlan, CountsEveryReadOfEachTile) {
  Target chip = *Target::load("ascend910b");
  Result<Plan> planned =
      plan("BatchMatMul",
           {tensor(F16, {8, 125, 384}), tensor(F16, {384, 1536})}, {}, chip);
  expectValidPlan(planned, int64_t{1000} * 1536, chip);
  EXPECT_EQ(planned->grids[0].extents, (Ints{1, 1000, 1536})) << "one product";
  int64_t elements = 0;
  planned->forEachTile({0, planned->blockDim()}, [&](size_t, const Box &box) {
    elements +=
        (box[1].size() + box[2].size()) * 384 + box[1].size() * box[2].size();
  });
  EXPECT_EQ(planned->bytesMoved(), 2 * elements);
  EXPECT_GE(std::min(planned->grids[0].tile[1], planned->grids[0].tile[2]), 32);
}

TEST(PoolPlan, TakesAWindowLargerThanTheBuffer) {
  Target chip = *Target::load("ascend910b");
  Result<Plan> planned = plan("AvgPool", {tensor(F32, {1, 3, 1000, 1000})},
                              {{"ksize", Ints{1000, 1000}}}, chip);
  expectValidPlan(planned, 3, chip);
  EXPECT_EQ(planned->bytesMoved(), 4 * (3000000 + 3));
}

} // namespace
} // namespace opforge::test
