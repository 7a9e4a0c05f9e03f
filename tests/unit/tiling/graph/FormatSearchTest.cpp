#include "opforge/tiling/graph/FormatSearch.h"

#include "Support.h"

namespace opforge::test {
namespace {

using Op = LayoutProblem::Op;

LayoutProblem::Choice allIn(const Op &op, size_t layout) {
  return {layout, std::vector(op.inputs.size(), layout),
          std::vector(op.outputs.size(), layout)};
}

/// Some ops have one layout, and the others a choice. Some ports of those stay
/// plain, as a scalar does.
LayoutProblem randomProblem(Random &random, size_t layouts) {
  LayoutProblem problem{layouts};
  if (random.oneIn(2))
    problem.rates = {1, 9, static_cast<double>(random.between(0, 200))};
  auto anyLayout = [&] { return random.between(0, layouts - 1); };
  for (int64_t index = 0, count = random.between(2, 10); index < count;
       ++index) {
    Op op{.outputs = {problem.tensors.size()}};
    for (int64_t input = random.between(1, 3); input > 0 && index > 0; --input)
      op.inputs.push_back(random.between(0, index - 1));
    LayoutProblem::Tensor tensor{{random.between(1, 40)},
                                 index == 0 && random.oneIn(3),
                                 random.oneIn(4)};
    while (tensor.bytes.size() < layouts)
      tensor.bytes.push_back(tensor.bytes[0] * random.pick({1, 1, 1, 2, 5}));
    problem.tensors.push_back(tensor);

    op.isHeavy = index == 0 || random.oneIn(3);
    op.choices.push_back(allIn(op, op.isHeavy ? anyLayout() : 0));
    for (size_t layout = 1; layout < layouts && !op.isHeavy; ++layout) {
      op.choices.push_back(allIn(op, layout));
      if (random.oneIn(4))
        op.choices.back().inputs.back() = 0;
    }
    problem.ops.push_back(op);
  }
  return problem;
}

/// Straight from the definition, one tensor at a time.
int64_t naiveCost(const LayoutProblem &problem, const Assignment &assignment) {
  int64_t read = 0;
  int64_t written = 0;
  int64_t launches = 0;
  for (size_t index = 0; index < problem.ops.size(); ++index) {
    const LayoutProblem::Tensor &tensor = problem.tensors[index];
    size_t made = problem.ops[index].choices[assignment[index]].outputs[0];
    int64_t touches = tensor.isTransient ? 0 : 1;
    written += touches * tensor.bytes[made];
    std::set<size_t> copies{made};
    for (size_t user = 0; user < problem.ops.size(); ++user) {
      const Op &op = problem.ops[user];
      for (size_t input = 0; input < op.inputs.size(); ++input) {
        size_t wanted = op.choices[assignment[user]].inputs[input];
        if (op.inputs[input] != index)
          continue;
        read += touches * tensor.bytes[wanted];
        if (!copies.insert(wanted).second || tensor.isConstant)
          continue;
        read += tensor.bytes[made] + (1 - touches) * tensor.bytes[wanted];
        written += tensor.bytes[wanted] + (1 - touches) * tensor.bytes[made];
        launches += 2 - touches;
      }
    }
  }
  return read * std::llround(problem.rates.perByteRead) +
         written * std::llround(problem.rates.perByteWritten) +
         launches * std::llround(problem.rates.perLaunch);
}

int64_t bruteForce(const LayoutProblem &problem) {
  Ints counts;
  for (const Op &op : problem.ops)
    counts.push_back(std::ssize(op.choices));
  int64_t least = std::numeric_limits<int64_t>::max();
  forEachElement(counts, [&](int64_t, const Ints &at) {
    least = std::min(least, naiveCost(problem, {at.begin(), at.end()}));
  });
  return least;
}

TEST(Assignment, IsOptimalForTwoLayouts) {
  Random random(1);
  for (int round = 0; round < 1000; ++round) {
    LayoutProblem problem = randomProblem(random, 2);
    Assignment found = assignByCuts(problem);
    ASSERT_EQ(naiveCost(problem, found), bruteForce(problem)) << round;
    ASSERT_EQ(costOf(problem, found), naiveCost(problem, found));
  }
}

TEST(Assignment, IsNearlyAlwaysOptimalForThree) {
  Random random(2);
  int optimal = 0;
  for (int round = 0; round < 300; ++round) {
    LayoutProblem problem = randomProblem(random, 3);
    int64_t found = naiveCost(problem, assignByCuts(problem));
    int64_t least = bruteForce(problem);
    ASSERT_LE(found, naiveCost(problem, Assignment(problem.ops.size())));
    ASSERT_LE(found, least * 5 / 4) << round;
    optimal += found == least ? 1 : 0;
  }
  EXPECT_GE(optimal, 285);
}

TEST(Assignment, DoesNotDependOnTheOrderOfTheOps) {
  Random random(3);
  for (int round = 0; round < 500; ++round) {
    LayoutProblem problem = randomProblem(random, random.between(2, 4));
    Assignment forward = assignByCuts(problem);
    std::ranges::reverse(problem.ops);
    Assignment backward = assignByCuts(problem);
    std::ranges::reverse(backward);
    ASSERT_EQ(forward, backward) << round;
  }
}

/// heavy -> free -> plain, where the middle op shrinks or grows its tensor.
LayoutProblem line(int64_t before, int64_t after) {
  LayoutProblem problem{2, {{{before, before}}, {{after, after}}}};
  problem.ops = {{{}, {0}, {{0, {}, {1}}}, true},
                 {{0}, {1}, {{0, {0}, {0}}, {1, {1}, {1}}}},
                 {{1}, {}, {{0, {0}, {}}}}};
  return problem;
}

TEST(Assignment, ConvertsTheSmallerTensorWhereGreedyGoesAsFarAsItCan) {
  EXPECT_EQ(assignByCuts(line(100, 10))[1], 1);
  EXPECT_EQ(assignByCuts(line(10, 100))[1], 0);
  EXPECT_EQ(assignGreedily(line(10, 100))[1], 1);
}

TEST(Assignment, OnAChipPricesWritesAndLaunches) {
  TrafficRates chip = TrafficRates::of(*Target::load("ascend910b"));
  EXPECT_NEAR(chip.perByteWritten / chip.perByteRead, 8.8, 0.05);
  EXPECT_EQ(chip.toLaunch(), 2'000'000);
  EXPECT_EQ(TrafficRates::of(*Target::load("ascend310p")).toLaunch(), 0);

  // The middle op has two small results: one large conversion, or two small.
  LayoutProblem problem{2, {{{1000, 1000}}, {{10, 10}}, {{10, 10}}}};
  problem.ops = {{{}, {0}, {{0, {}, {1}}}, true},
                 {{0}, {1, 2}, {{0, {0}, {0, 0}}, {1, {1}, {1, 1}}}},
                 {{1, 2}, {}, {{0, {0, 0}, {}}}}};
  EXPECT_EQ(assignByCuts(problem)[1], 1);
  problem.rates = chip;
  EXPECT_EQ(assignByCuts(problem)[1], 0);
}

TEST(Assignment, AnOpIsAnchoredByTheSideWhoseLayoutItHas) {
  EXPECT_EQ(findAnchors(line(1, 1), {0, 1, 0})[1], 0);
  EXPECT_EQ(findAnchors(line(1, 1), {0, 0, 0})[1], 2);
}

} // namespace
} // namespace opforge::test
