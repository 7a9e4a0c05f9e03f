// The shape rules of softmax, the normalizations and the scans.

#include "opforge/infershape/Infer.h"
#include "opforge/registry/symbolic/Symbols.h"

#include "Support.h"

namespace opforge::test {
namespace {

TEST(SoftmaxShape, RefusesBadAxes) {
  auto over = [](const Ints &axes) {
    return infer("SoftmaxV2", {f32({2, -1, 4})}, {{"axes", axes}});
  };
  EXPECT_EQ(over({-1, 1}), "f32[2, ?, 4]");
  EXPECT_EQ(over({}), "'axes' is empty, expected at least 1 axis");
  EXPECT_EQ(over({0, 2}), "'axes' is [0, 2], expected adjacent axes");
  EXPECT_THAT(over({3}), HasSubstr("axis 3"));
  EXPECT_THAT(over({2, -1}), HasSubstr("expected"));
  EXPECT_EQ(infer("LogSoftmaxV2", {f32({})}),
            "'x' has rank 0, expected at least 1");
  EXPECT_EQ(infer("LogSoftmaxV2", {f32({-2})}), "f32[*]");
}

TEST(NormShape, StatisticsAreWideAndKeepTheRank) {
  TensorDesc x = tensor(F16, {2, -1, 4});
  EXPECT_EQ(inferAll("LayerNormV3", {x, f32({4}), tensor(F16, {})},
                     {{"begin_norm_axis", number(-1)}}),
            "f16[2, ?, 4] f32[2, ?, 1] f32[2, ?, 1]");
  EXPECT_EQ(inferAll("RmsNorm", {x, f32({3, 4})}), "f16[2, ?, 4] f32[2, 1, 1]");
  EXPECT_EQ(inferAll("RmsNorm", {x, f32({-2})}), "f16[2, ?, 4] f32[?, ?, ?]");
  EXPECT_EQ(inferAll("InstanceNorm", {x, f32({6}), f32({-1})}),
            "f16[2, 6, 4] f32[2, 6, 1] f32[2, 6, 1]");
  EXPECT_EQ(inferAll("GroupNorm", {f32({-2}), f32({6}), f32({6})},
                     {{"num_groups", number(3)}}),
            "f32[*] f32[?, 3] f32[?, 3]");
}

TEST(NormShape, RefusesBadOperands) {
  TensorDesc x = f32({2, 6, 4});
  EXPECT_EQ(infer("RmsNorm", {x, tensor(F16, {4})}),
            "'gamma' has element type f16, expected f32 where 'x' has f32");
  EXPECT_EQ(infer("RmsNorm", {x, f32({1, 2, 6, 4})}),
            "'gamma' has rank 4, expected at most 3 (the rank of 'x')");
  EXPECT_EQ(infer("LayerNormV3", {x, f32({4}), f32({5, 1})}),
            "axis 0 of 'beta' has size 5, expected 1 or 6 (axis 1 of 'x')");
  EXPECT_THAT(infer("RmsNorm", {x, f32({4})}, {{"begin_norm_axis", number(3)}}),
              HasSubstr("axis 3"));
  EXPECT_EQ(infer("InstanceNorm", {f32({6}), f32({6}), f32({6})}),
            "'x' has rank 1, expected at least 2");
  EXPECT_EQ(infer("InstanceNorm", {x, f32({6, 1}), f32({6})}),
            "'gamma' has rank 2, expected 1");
  EXPECT_EQ(infer("BNInfer", {x, f32({6}), f32({6}), f32({6}), f32({4})},
                  {{"epsilon", number(0.0)}}),
            "'variance' has size 4, expected 6 (the channels of 'x')");
  auto grouped = [&](int64_t groups) {
    return infer("GroupNorm", {x, f32({6}), f32({6})},
                 {{"num_groups", groups}});
  };
  EXPECT_EQ(grouped(0), "'num_groups' is 0, expected at least 1");
  EXPECT_EQ(grouped(4),
            "'x' has 6 channels, expected a multiple of 4 ('num_groups')");
}

TEST(ScanShape, AnAxisThatArrivesLaterLeavesWhatAllAxesAgreeOn) {
  std::vector inputs{f32({1, 5, 5}), tensor(I64, {})};
  EXPECT_EQ(infer("ArgMin", inputs), "i64[?, 5]");
  EXPECT_EQ(infer("ArgMin", inputs, {{"keep_dims", true}}), "i64[1, ?, ?]");
  EXPECT_EQ(infer("Cumsum", inputs), "f32[1, 5, 5]");
  EXPECT_EQ(inferAll("TopKV2", inputs), "f32[1, 5, ?] i32[1, 5, ?]");
}

TEST(ScanShape, RefusesBadOperands) {
  TensorDesc x = f32({0, 5});
  for (const char *op : {"ArgMaxV2", "TopKV2", "Cumsum"}) {
    EXPECT_EQ(infer(op, {f32({}), constant({0})}),
              "'x' has rank 0, expected at least 1");
    EXPECT_THAT(infer(op, {x, constant({1, 1})}),
                HasSubstr("expected a scalar"));
  }
  EXPECT_THAT(infer("Cumsum", {x, constant({2})}), HasSubstr("axis 2"));
  EXPECT_THAT(infer("ArgMin", {x, constant({-3})}), HasSubstr("axis -3"));
  EXPECT_THAT(infer("TopKV2", {x, constant({1})}, {{"dim", number(2)}}),
              HasSubstr("axis 2"));
  EXPECT_EQ(infer("ArgMaxV2", {x, constant({0})}),
            "axis 0 of 'x' has size 0, expected at least 1");
  EXPECT_EQ(infer("ArgMaxV2", {x, constant({1})}, {{"dtype", F32}}),
            "'dtype' is f32, expected i32 or i64");
  EXPECT_EQ(infer("TopKV2", {x, constant({-1})}),
            "'k' is -1, expected at least 0");
  EXPECT_EQ(infer("TopKV2", {x, constant({6})}),
            "'k' is 6, expected at most 5 (axis 1 of 'x')");
  EXPECT_THAT(infer("TopKV2", {f32({int64_t{1} << 32}), constant({1})}),
              HasSubstr("for indices of i32"));
}

TEST(LineShapes, AreSymbolic) {
  Symbols symbols;
  Dim n = symbols.add("N", SymbolKind::NamedDim);
  Dim m = symbols.add("M", SymbolKind::NamedDim);
  TensorDesc x{F32, {n, m}};
  TensorDesc k{I64, {}, std::vector{floorDiv(m, 2)}};
  EXPECT_EQ(inferAll("TopKV2", {x, k}), "f32[N, M // 2] i32[N, M // 2]");
  EXPECT_EQ(inferAll("ArgMaxV2", {x, constant({1})}), "i64[N]");
  EXPECT_EQ(inferAll("RmsNorm", {x, {F32, {m}}}), "f32[N, M] f32[N, 1]");
}

} // namespace
} // namespace opforge::test
