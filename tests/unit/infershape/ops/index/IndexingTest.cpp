// The gathers by element and by slice, the scatters, the searches, Resize and
// the ops over sequences.

#include "opforge/infershape/Infer.h"
#include "opforge/registry/symbolic/Symbols.h"

#include "Support.h"

namespace opforge::test {
namespace {

TensorDesc i64(const Ints &sizes) { return tensor(I64, sizes); }

TensorDesc shaped(TensorDesc values, const Ints &sizes) {
  values.shape = Shape::fromSizes(sizes);
  return values;
}

/// The texts must be there.
void expectEach(
    std::initializer_list<std::pair<std::string, const char *>> cases) {
  for (const auto &[found, expected] : cases)
    EXPECT_THAT(found, HasSubstr(expected));
}

TEST(PickShape, Elements) {
  auto gather = [](const Ints &x, const Ints &index, int64_t axis) {
    return infer("GatherElements", {f32(x), i64(index)},
                 {{"dim", number(axis)}});
  };
  expectEach({{gather({3, 4}, {2, 9}, -1), "f32[2, 9]"},
              {gather({3, 4}, {-2}, 0), "f32[?, ?]"},
              {gather({-2}, {-2}, 5), "f32[*]"},
              {gather({3, 4}, {2}, 0), "'index' has rank 1, expected 2"},
              {gather({3, 4}, {2, 2}, 2), "axis"},
              {gather({3, 4}, {2, 5}, 0),
               "axis 1 of 'index' has size 5, expected at most 4"}});
}

TEST(PickShape, Slices) {
  auto gather = [](const Ints &x, const Ints &indices, int64_t batchDims) {
    return infer("GatherNd", {f32(x), i64(indices)},
                 {{"batch_dims", number(batchDims)}});
  };
  expectEach(
      {{gather({3, 4, 5}, {7, 2}, 0), "f32[7, 5]"},
       {gather({3, 4, 5}, {-1, 7, 1}, 1), "f32[3, 7, 5]"},
       {gather({3, 4}, {7, -1}, 0), "f32[*]"},
       {gather({3}, {}, 0), "'indices' has rank 0, expected at least 1"},
       {gather({3}, {3, 1, 0}, 2), "'x' has rank 1, expected at least 2"},
       {gather({3}, {1}, -1), "'batch_dims' is -1, expected at least 0"},
       {gather({3, 4}, {3, 2}, 1), "has size 2, expected at most 1"},
       {gather({3, 4}, {2, 1}, 1),
        "axis 0 of 'indices' has size 2, expected 3 (axis 0 of 'x')"}});
}

TEST(PickShape, Updates) {
  expectEach(
      {{infer("ScatterElements", {f32({-2}), i64({2, 3}), f32({2, -1})}),
        "f32[?, ?]"},
       {infer("ScatterElements", {f32({4}), i64({2}), f32({3})}),
        "'updates' has shape [3], expected [2]"},
       {infer("TensorScatterUpdate", {f32({4, 5}), i64({2, 1}), f32({2})}),
        "'updates' has rank 1, expected 2"},
       {infer("TensorScatterUpdate", {f32({4}), i64({1}), i64({})}),
        "'updates' has element type i64, expected f32"},
       {infer("TensorScatterUpdate",
              {tensor(F8E5M2, {4}), i64({1}), tensor(F8E5M2, {})},
              {{"reduction", "add"}}),
        "with a reduction"}});
}

TEST(PickShape, CarriesValues) {
  Symbols symbols;
  TensorDesc x{I64, {3}, {{symbols.add("n", SymbolKind::NamedDim), 5, 6}}};
  expectEach(
      {{infer("GatherElements", {x, constant({-1, 0, 3})}), "{6, n, ?}"},
       {infer("GatherNd", {x, shaped(constant({1, 0}), {2, 1})}), "{5, n}"},
       {infer("ScatterElements", {x, constant({1, -2}), constant({8, 9})}),
        "{n, 9, 6}"},
       {infer("TensorScatterUpdate",
              {i64({3}), constant({2}), shaped(constant({7}), {})}),
        "{?, ?, 7}"}});
  EXPECT_EQ(infer("ScatterElements", {x, i64({1}), constant({8})}), "i64[3]");
}

TEST(SearchShape, GivesABound) {
  Symbols symbols;
  Dim n = symbols.add("n", SymbolKind::NamedDim);
  auto suppress = [](const Ints &boxes, const Ints &scores,
                     const TensorDesc &limit) {
    return inferAll("NonMaxSuppressionV6",
                    {f32(boxes), f32(scores), limit, f32({})});
  };
  expectEach(
      {{inferAll("NonZero", {{F32, {n, 3}}}), "i64[?, 2] axis 0 <= 3 * n"},
       {inferAll("NonZero", {f32({})}, {{"transpose", true}, {"dtype", I32}}),
        "i32[0, ?] axis 1 <= 1"},
       {inferAll("NonZero", {f32({2})}, {{"dtype", F32}}), "'dtype' is f32"},
       {inferAll("NonZero", {f32({1LL << 32})}, {{"dtype", I32}}),
        "expected positions that fit i32"},
       {suppress({2, 50, 4}, {2, 3, -1}, constant({7})),
        "i64[?, 3] axis 0 <= 42"},
       {suppress({2, 50, 4}, {2, 3, 50}, i64({1})), "axis 0 <= 300"},
       {suppress({2, 50, 5}, {2, 3, 50}, i64({1})), "has size 5, expected 4"},
       {suppress({2, 50, 4}, {2, 3, 49}, i64({1})),
        "has size 49, expected 50"}});
}

TensorDesc floats(const Floats &values) {
  TensorDesc desc = f32({std::ssize(values)});
  desc.floatValues = values;
  return desc;
}

std::string scale(const Shape &x, const Floats &scales,
                  const Attributes &attributes = {}) {
  return infer("Resize", {{F32, x}, f32({0}), floats(scales), i64({0})},
               attributes);
}

std::string resize(const Ints &x, const TensorDesc &sizes,
                   const Attributes &attributes = {}) {
  return infer("Resize", {f32(x), f32({0}), f32({0}), sizes}, attributes);
}

TEST(ResizeShape, FollowsScalesAndSizes) {
  Symbols symbols;
  Dim h = symbols.add("h", SymbolKind::NamedDim);
  auto policy = [](const char *name) {
    return Attributes{{"keep_aspect_ratio_policy", name}};
  };
  expectEach(
      {{scale({h, h, h, h}, {1, 2, 0.25, 1.5}), "f32[h, 2 * h, h // 4, ?]"},
       {scale({10, 10}, {0.7F}, {{"axes", Ints{-1}}}), "f32[10, 7]"},
       {scale(Shape::unranked(), {2, 2}), "f32[?, ?]"},
       {resize({4, -1}, {I64, {2}, {{h + 1, 3}}}), "f32[h + 1, 3]"},
       {resize({4, 5}, i64({-1}), {{"axes", Ints{1}}}), "f32[4, ?]"},
       {resize({2, 4}, constant({1, 3}), policy("not_larger")), "f32[1, 2]"},
       {resize({2, 4}, constant({1, 3}), policy("not_smaller")), "f32[2, 3]"}});
}

TEST(ResizeShape, AFractionAgreesWithF32UpToItsBound) {
  int fractions = 0;
  for (int hundredths = 1; hundredths < 400; ++hundredths) {
    auto factor = static_cast<float>(hundredths / 100.0);
    Symbols symbols;
    symbols.allowAssumptions(true);
    Dim h = symbols.add("h", SymbolKind::NamedDim);
    if (scale({h}, {factor}) == "f32[?]")
      continue;
    ++fractions;
    EXPECT_EQ(scale({h}, {factor}),
              fmt::format("f32[{}]", floorDiv(h * hundredths, 100)));
    int64_t most = std::min<int64_t>(h.range().max, 1 << 23);
    for (int64_t step = 0; step < 2000; ++step)
      for (int64_t size : {step, most - step})
        ASSERT_EQ(static_cast<int64_t>(factor * static_cast<float>(size)),
                  size * hundredths / 100)
            << factor;
  }
  EXPECT_GT(fractions, 300);
}

TEST(ResizeShape, Refuses) {
  Attributes crop{{"coordinate_transformation_mode", "tf_crop_and_resize"}};
  auto cropWith = [&](DType dtype, const Floats &roi) {
    return infer("Resize",
                 {tensor(dtype, {4}), floats(roi), floats({2}), i64({0})},
                 crop);
  };
  expectEach({{scale({4}, {}), "exactly one of them to be empty"},
              {infer("Resize", {f32({4}), f32({0}), f32({1}), i64({1})}),
               "exactly one of them"},
              {scale({}, {2}), "'x' has rank 0"},
              {scale({4}, {2, 2}), "'scales' has 2 entries, expected 1"},
              {scale({4}, {0}), "'scales' is 0 for axis 0"},
              {scale({4}, {1e30F}), "an overflow"},
              {scale({4}, {2, 2}, {{"axes", Ints{0, -1}}}), "no axis twice"},
              {scale({4}, {2}, {{"antialias", number(1)}}), "'antialias' is 1"},
              {resize({4}, constant({-1})), "'sizes' is -1 for axis 0"},
              {resize({0}, constant({2})), "axis 0 of 'x' has size 0"},
              {cropWith(F32, {0}), "'roi' has 1 entries, expected 2"},
              {cropWith(F32, {0, HUGE_VAL}), "expected finite numbers"},
              {infer("Resize", {i64({4}), f32({0}), f32({1}), i64({0})},
                     {{"mode", "cubic"}}),
               "'x' has element type i64"}});
  crop.set("extrapolation_value", number(300.0));
  EXPECT_THAT(cropWith(UI8, {0, 1}), HasSubstr("'extrapolation_value'"));
}

TEST(ResizeShape, Samplers) {
  Attributes pooled{{"pooled_height", number(7)}, {"pooled_width", number(5)}};
  expectEach(
      {{infer("GridSample", {f32({-1, 3, 8, 8}), f32({2, 4, 5, 2})}),
        "f32[2, 3, 4, 5]"},
       {infer("GridSample", {f32({2, 3, 8, 8}), f32({2, 4, 5, 3})}),
        "has size 3, expected 2"},
       {infer("GridSample", {f32({2, 3}), f32({-2})}), "'x' has rank 2"},
       {infer("ROIAlign", {f32({1, 3, 8, 8}), f32({-1, 4}), i64({6})}, pooled),
        "f32[6, 3, 7, 5]"},
       {infer("ROIAlign", {f32({-2}), f32({6, 5}), i64({6})}, pooled),
        "has size 5, expected 4"}});
}

TEST(SequenceShape, RecurrentLayers) {
  TensorDesc x = f32({-1, 3, 10});
  std::vector lstm{x, f32({2, 20, 10}), f32({2, 20, 5})};
  std::vector rnn{x, f32({1, 5, 10}), f32({1, 5, 5})};
  expectEach(
      {{inferAll("CommonLSTM", lstm, {{"direction", "bidirectional"}}),
        "f32[?, 2, 3, 5] f32[2, 3, 5] f32[2, 3, 5]"},
       {inferAll("CommonRNN", rnn, {{"layout", number(1)}}),
        "f32[?, 3, 1, 5] f32[?, 1, 5]"},
       {inferAll("CommonRNN", rnn, {{"layout", number(2)}}), "'layout' is 2"},
       {inferAll("CommonGRU", rnn),
        "'r' has shape [1, 5, 5], expected [1, 15, 5]"},
       {inferAll("CommonRNN", {x, f32({1, 5, 9}), rnn[2]}),
        "has size 9, expected 10"}});
}

} // namespace
} // namespace opforge::test
