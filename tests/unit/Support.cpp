#include "Support.h"

#include "opforge/infershape/Infer.h"
#include "opforge/kernels/Builtins.h"
#include "opforge/tiling/Tiling.h"
#include "opforge/tiling/common/PlanCheck.h"

namespace opforge::test {

const Registry &builtins() {
  static const Registry registry = [] {
    Registry filled;
    registerBuiltinOps(filled);
    return filled;
  }();
  return registry;
}

TensorDesc tensor(DType dtype, const Ints &sizes) {
  return {dtype, Shape::fromSizes(sizes)};
}

TensorDesc constant(const Ints &values) {
  return {I64,
          {std::ssize(values)},
          std::vector<Dim>(values.begin(), values.end())};
}

std::string infer(const char *op, const std::vector<TensorDesc> &inputs,
                  const Attributes &attributes) {
  Result<std::vector<TensorDesc>> outputs =
      inferShapes({*builtins().find(op), inputs, attributes});
  return outputs.ok() ? toString(outputs->front()) : outputs.error().message;
}

std::string inferAll(const char *op, const std::vector<TensorDesc> &inputs,
                     const Attributes &attributes) {
  Result<std::vector<TensorDesc>> outputs =
      inferShapes({*builtins().find(op), inputs, attributes});
  if (!outputs.ok())
    return outputs.error().message;
  std::string text = fmt::to_string(fmt::join(*outputs, " "));
  if (std::optional<DataDependentDim> dim = outputs->front().dataDependent)
    text += fmt::format(" axis {} <= {}", dim->axis, dim->most);
  return text;
}

Result<Plan> plan(const char *op, const std::vector<TensorDesc> &inputs,
                  const Attributes &attributes, const Target &target) {
  OpContext context(*builtins().find(op), inputs, attributes);
  OPFORGE_ASSIGN(std::vector<TensorDesc> outputs, inferShapes(context));
  return planOp(context, outputs, target);
}

void expectValidPlan(const Result<Plan> &plan, int64_t outputs,
                     const Target &target) {
  ASSERT_TRUE(plan.ok()) << errorOf(plan);
  ASSERT_EQ(errorOf(checkGrids(*plan, target)), "no error");
  if (plan->loops.find<StridedMap>()) {
    EXPECT_EQ(errorOf(checkCoverage(*plan, {outputs})), "no error");
    return;
  }
  // The other engines' grids are over the output itself.
  ASSERT_EQ(plan->grids.size(), 1);
  Plan dense = *plan;
  std::vector<std::vector<Segment>> axes;
  for (int64_t size : plan->grids.front().extents)
    axes.push_back({Segment::fill(size)});
  dense.loops = StridedMap{.pieces = {MapPiece::dense(std::move(axes))}};
  EXPECT_EQ(errorOf(checkCoverage(dense, {outputs})), "no error");
}

Ints Random::shape(int64_t rank, int64_t mostElements) {
  Ints sizes(rank, 1);
  for (int64_t step = 0; step < rank; ++step) {
    int64_t &size = sizes[step == 0 ? rank - 1 : between(0, rank - 1)];
    size =
        oneIn(3)
            ? pick<int64_t>({15, 16, 17, 31, 33, 56, 64, 130, 257, 1100, 4500})
            : between(1, 9);
    if (product(sizes) > mostElements)
      size = 1;
  }
  if (rank > 0 && oneIn(25))
    sizes[between(0, rank - 1)] = 0;
  return sizes;
}

Target Random::target() {
  if (oneIn(2))
    return *Target::load(pick<std::string>({"host", "host", "ascend910b"}));
  return {.name = "made up",
          .cores = between(1, 7),
          .bufferBytes = pick<int64_t>({512, 3000, 20000}),
          .alignmentBytes = pick<int64_t>({1, 32}),
          .minBytesPerCore = pick<int64_t>({1, 4096})};
}

PadCase PadCase::bordered(Random &random) {
  int64_t columns = random.between(9, random.oneIn(3) ? 260 : 100);
  int64_t planes = random.pick({2, 2, 40});
  PadCase pad{
      random.pick({"constant", "edge", "reflect", "symmetric", "circular"}),
      {planes, std::max<int64_t>(12, 17000 / planes / columns), columns},
      {0, 0},
      {planes}};
  for (size_t axis : {1, 2}) {
    int64_t low = random.between(-1, 5);
    int64_t high = random.between(-1, 5);
    pad.pads.insert(pad.pads.end(), {low, high});
    pad.padded.push_back(pad.sizes[axis] + low + high);
  }
  return pad;
}

PadCase PadCase::random(Random &random) {
  constexpr int64_t kMostElements = 12000;
  PadCase pad{random.pick<std::string>(
      {"constant", "edge", "reflect", "symmetric", "circular"})};
  pad.sizes = random.shape(random.oneIn(8) ? random.between(6, 9)
                                           : random.between(1, 5),
                           kMostElements);
  pad.padded = pad.sizes;
  for (size_t axis = 0; axis < pad.sizes.size(); ++axis) {
    int64_t size = pad.sizes[axis];
    int64_t most = size;
    if (pad.mode == "reflect")
      most = std::max<int64_t>(size - 1, 0);
    else if (pad.mode == "constant" || (pad.mode == "edge" && size > 0))
      most = size + 20;
    auto side = [&] {
      return random.pick<int64_t>({0, std::min<int64_t>(1, most),
                                   std::min<int64_t>(3, most),
                                   random.between(-size, most)});
    };
    int64_t low = side();
    int64_t high = std::max(side(), -size - low);
    pad.padded[axis] = size + low + high;
    if (random.oneIn(4) || product(pad.padded) > 4 * kMostElements) {
      low = high = 0;
      pad.padded[axis] = size;
    }
    pad.pads.insert(pad.pads.end(), {low, high});
  }
  return pad;
}

void forEachElement(const Ints &sizes,
                    const std::function<void(int64_t, const Ints &)> &visit) {
  Ints position(sizes.size(), 0);
  for (int64_t index = 0, count = product(sizes); index < count; ++index) {
    visit(index, position);
    for (size_t axis = sizes.size();
         axis-- > 0 && ++position[axis] == sizes[axis];)
      position[axis] = 0;
  }
}

} // namespace opforge::test
