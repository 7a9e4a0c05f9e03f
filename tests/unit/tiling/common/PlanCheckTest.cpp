#include "opforge/tiling/Tiling.h"

#include "Support.h"

namespace opforge::test {
namespace {

/// The error for `rule`'s plan of an op from f32[12] to f32[12].
std::string errorFor(TilingRule rule) {
  OpDef def("Probe");
  def.input("x", DTypeSet::all()).output("y").tiling(std::move(rule));
  std::vector tensors{tensor(F32, {12})};
  return errorOf(
      planOp({def, tensors, {}}, tensors, *Target::load("ascend910b")));
}

std::string
errorForMap(const std::function<void(StridedMap &, MapPiece &)> &spoil) {
  StridedMap map = StridedMap::copy(F32, 12);
  spoil(map, map.pieces.front());
  return errorFor([&](const TilingContext &ctx) { return ctx.move(map); });
}

std::string errorForPlan(const std::function<void(Plan &)> &spoil) {
  return errorFor([&](const TilingContext &ctx) {
    Result<Plan> plan = ctx.move(StridedMap::copy(F32, 12));
    spoil(*plan);
    return plan;
  });
}

std::string errorForRequest(const GridRequest &request) {
  return errorFor(
      [&](const TilingContext &ctx) { return ctx.tile(0, request); });
}

#define EXPECT_MAP_ERROR(statement, text)                                      \
  EXPECT_THAT(                                                                 \
      errorForMap([]([[maybe_unused]] StridedMap &map,                         \
                     [[maybe_unused]] MapPiece &piece) { statement; }),        \
      HasSubstr(text))
#define EXPECT_PLAN_ERROR(statement, text)                                     \
  EXPECT_THAT(errorForPlan([](Plan &plan) { statement; }), HasSubstr(text))

TEST(PlanCheck, MapsStayInsideTheirTensors) {
  EXPECT_MAP_ERROR(map.dtype = I32, "no error");
  EXPECT_MAP_ERROR(
      piece.inputOffset = 1,
      "piece 0 reads elements 1 to 12 of 'x', expected them among its 12");
  EXPECT_MAP_ERROR(piece.axes[0].segments[0].stride = -1,
                   "reads elements -11 to 0");
  EXPECT_MAP_ERROR(piece.outputOffset = -1, "writes elements -1 to 10 of 'y'");
  EXPECT_MAP_ERROR(piece.axes[0].outputStride = 0, "has the output stride 0");
  EXPECT_MAP_ERROR(piece.axes[0].segments[0].length = 11,
                   "the pieces write 11 elements of 'y', expected its 12");
  EXPECT_MAP_ERROR(map.pieces.clear(), "the pieces write 0 elements");
  EXPECT_MAP_ERROR(piece.input = 1,
                   "reads input 1, expected one of the op's 1");
  EXPECT_MAP_ERROR(piece.output = 1, "writes output 1");
  EXPECT_MAP_ERROR(map.fillInput = 3, "the fill is input 3");
  EXPECT_MAP_ERROR(map.dtype = F64,
                   "writes 'y' as f64, expected elements as wide as its f32");
}

TEST(PlanCheck, MapsCannotOverflow) {
  EXPECT_MAP_ERROR(piece.axes[0].segments[0].length = -1,
                   "has a segment of length -1");
  EXPECT_MAP_ERROR(piece.axes[0].segments[0].length = INT64_MAX,
                   "expected at most 2^54");
  EXPECT_MAP_ERROR(piece.axes[0].segments[0].stride = INT64_MIN,
                   "reaches past 2^54");
  EXPECT_MAP_ERROR(piece.axes.resize(1000), "has 1000 axes");
}

TEST(PlanCheck, GridsAndCoresAddUp) {
  EXPECT_PLAN_ERROR(plan.grids[0].tile[0] = 0,
                    "the extents [12] and the tile [0]");
  EXPECT_PLAN_ERROR(plan.grids[0].tile[0] = 5,
                    "a grid counts 1 tile, expected 3");
  EXPECT_PLAN_ERROR(plan.grids[0].extents[0] = 11,
                    "has the extents [12], expected its grid's [11]");
  EXPECT_PLAN_ERROR(plan.grids[0].bufferBytes = 1 << 30,
                    "(the buffer of ascend910b)");
  EXPECT_PLAN_ERROR(plan.coreStarts.clear(), "the cores start at the tiles []");
  EXPECT_PLAN_ERROR(plan.coreStarts.back() = 2,
                    "expected a list that rises from 0 to 1");
  EXPECT_PLAN_ERROR(plan.coreStarts.push_back(1),
                    "the cores start at the tiles [0, 1, 1]");
  EXPECT_PLAN_ERROR(plan = {plan.loops}, "there are 0 grids, expected 1");
  EXPECT_PLAN_ERROR(plan.workspaceBytes = -1, "the workspace has -1 bytes");
}

TEST(PlanCheck, ViewsHaveTheirInputsBytes) {
  EXPECT_PLAN_ERROR(plan = TilingContext::view(0), "no error");
  EXPECT_PLAN_ERROR(plan = TilingContext::view(1), "the view is of input 1");
  OpDef def("Probe");
  def.input("x", DTypeSet::all()).output("y").tiling([](const TilingContext &) {
    return TilingContext::view(0);
  });
  EXPECT_THAT(
      errorOf(planOp({def, std::vector{tensor(F16, {12})}, {}},
                     std::vector{tensor(F32, {12})}, Target::host())),
      HasSubstr("the view of 'x' has 24 bytes, expected the 48 of 'y'"));
}

TEST(PlanCheck, GridRequests) {
  auto bytes = [](const Ints &tile) { return tile.at(0); };
  EXPECT_EQ(errorForRequest({{3, 0}, 0, F32, bytes}), "no error");
  EXPECT_EQ(errorForRequest({{}, 8, F32, bytes}), "no error");
  EXPECT_THAT(errorForRequest({{-3}, 8, F32, bytes}),
              HasSubstr("a grid has the extents [-3]"));
  EXPECT_THAT(errorForRequest({{3}, -8, F32, bytes}),
              HasSubstr("moves -8 bytes"));
  EXPECT_THAT(errorForRequest({{3}, 8}), HasSubstr("`bufferBytes` is not set"));
  EXPECT_THAT(errorForRequest({{3}, 8, F32, bytes, {1, 1}}),
              HasSubstr("the input strides [1, 1]"));
}

} // namespace
} // namespace opforge::test
